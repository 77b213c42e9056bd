paths:
  /v1/reports:
    get:
      operationId: getReport
      tags: [Reports]
      summary: What producers sent wrong, over all replicas, and how to fix it
      parameters:
        - {name: topic, in: query, schema: {type: string}}
        - {name: producer, in: query, schema: {type: string}}
        - name: team
          in: query
          description: What the team's producers sent, and the errant records of the topics that it owns.
          schema: {type: string}
        - name: owner
          in: query
          description: All that anyone sent to the topics that this team owns.
          schema: {type: string}
        - name: since
          in: query
          description: A duration such as `90m` or `7d`, or an RFC 3339 time. A week is kept.
          schema: {type: string, default: 1h}
        - {name: format, in: query, schema: {type: string, enum: [json, markdown, csv], default: json}}
      responses:
        "200":
          description: The report. It holds no value from any record.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
            text/markdown:
              schema: {type: string}
            text/csv:
              schema: {type: string}
        "400": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Unavailable"}
components:
  schemas:
    Report:
      type: object
      required: [since, until, accepted, invalid, minutes, hours, teams, producers, topics, groups]
      properties:
        topic: {type: string}
        team: {type: string}
        producer: {type: string}
        owner: {type: string}
        since: {type: string, format: date-time, description: Where the report really starts.}
        until: {type: string, format: date-time}
        stale: {type: boolean, description: "Kafka could not be reached, so the newest records are missing."}
        accepted: {type: integer}
        invalid: {type: integer, description: "Rejected, dead-lettered, dropped and observed together."}
        invalid_share: {type: number, description: "Of accepted and invalid together, from 0 to 1."}
        rejected: {type: integer}
        dead_lettered: {type: integer}
        dropped: {type: integer}
        observed: {type: integer, description: "Invalid, and written all the same under `on_invalid: observe`."}
        errant: {type: integer, description: "Accepted, and then given up on by a consumer."}
        trial_valid: {type: integer, description: Trials are in no other count.}
        trial_invalid: {type: integer}
        audited: {type: integer, description: "Checked on their topic under `audit: true`, whoever wrote them. They are in no other count."}
        audited_invalid: {type: integer, description: A part of `audited`.}
        audit_unchecked: {type: integer, description: "Read by the audit, which could give no verdict."}
        minutes: {type: array, items: {$ref: "#/components/schemas/ReportPeriod"}}
        hours: {type: array, items: {$ref: "#/components/schemas/ReportPeriod"}}
        teams: {type: array, items: {$ref: "#/components/schemas/ReportRow"}}
        producers: {type: array, items: {$ref: "#/components/schemas/ReportRow"}}
        topics: {type: array, items: {$ref: "#/components/schemas/ReportRow"}}
        groups: {type: array, items: {$ref: "#/components/schemas/ReportFinding"}}
        audit_groups: {type: array, items: {$ref: "#/components/schemas/ReportFinding"}, description: The faults that audits found.}
    ReportPeriod:
      type: object
      required: [start, accepted, invalid]
      properties:
        start: {type: string, format: date-time}
        accepted: {type: integer}
        invalid: {type: integer}
    ReportRow:
      type: object
      required: [name, share, accepted, invalid]
      properties:
        name: {type: string, description: Empty for the producers that have no team.}
        team: {type: string, description: "A producer's team, or a topic's owner."}
        share: {type: number, description: Of the report's accepted and invalid records together.}
        accepted: {type: integer}
        invalid: {type: integer, description: "Rejected, dead-lettered, dropped and observed together."}
        invalid_share: {type: number, description: "Of accepted and invalid together, from 0 to 1."}
        rejected: {type: integer}
        dead_lettered: {type: integer}
        dropped: {type: integer}
        observed: {type: integer, description: "Invalid, and written all the same under `on_invalid: observe`."}
        errant: {type: integer, description: "Accepted, and then given up on by a consumer."}
        trial_valid: {type: integer, description: Trials are in no other count.}
        trial_invalid: {type: integer}
        audited: {type: integer, description: "Checked on their topic under `audit: true`, whoever wrote them. They are in no other count."}
        audited_invalid: {type: integer, description: A part of `audited`.}
        audit_unchecked: {type: integer, description: "Read by the audit, which could give no verdict."}
    ReportFinding:
      description: The records of one producer on one topic that have one fault.
      type: object
      required: [team, producer, topic, path, code, count, share, first_seen, last_seen, message, hint]
      properties:
        team: {type: string}
        producer: {type: string}
        topic: {type: string}
        part: {type: string}
        path: {type: string, description: "A JSON Pointer, with * for each array index."}
        code: {type: string, description: "A violation's code, errant, or other."}
        rule: {type: string}
        count: {type: integer}
        share: {type: number, description: Of what the producer sent to the topic.}
        trial: {type: boolean}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
        message: {type: string}
        hint: {type: string}
