paths:
  /v1/topics/{topic}/schema:
    get:
      operationId: getSchemaStatus
      tags: [Rollout]
      summary: The active version, the candidate, and who uses which version
      parameters: &target
        - $ref: "#/components/parameters/Topic"
        - $ref: "#/components/parameters/Record"
      responses:
        "200": &status
          description: Where the rollout stands, across all replicas.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SchemaStatus"}
        "400": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/topics/{topic}/schema/promote:
    post:
      operationId: promoteSchema
      tags: [Rollout]
      summary: Make the candidate, or a named version, active
      description: >-
        Unless forced, it is refused with 409 while the version fails live records. Where it has not been
        checked against a producer's live records, it is tried on the topic's recent ones.
      parameters: &stepParameters
        - $ref: "#/components/parameters/Topic"
        - $ref: "#/components/parameters/Record"
        - $ref: "#/components/parameters/Producer"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                force: {type: boolean}
                version: {type: integer, minimum: 1, description: "A version newer than the active one. By default, the candidate."}
      responses: &stepResponses
        "200": *status
        "400": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "409": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "415": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Unavailable"}
  /v1/topics/{topic}/schema/rollback:
    post:
      operationId: rollBackSchema
      tags: [Rollout]
      summary: Make the version before the active one active
      parameters: *stepParameters
      responses: *stepResponses
  /v1/topics/{topic}/schema/check:
    post:
      operationId: checkSchema
      tags: [Rollout]
      summary: What a schema would break, before it is registered
      parameters: *target
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [schema]
              properties:
                schema: {type: string}
                schemaType: {type: string, enum: [AVRO, JSON, PROTOBUF], default: AVRO}
                references:
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    required: [name, subject]
                    properties:
                      name: {type: string}
                      subject: {type: string}
                      version: {type: integer}
                      schema: {type: string, description: "In place of `version`: the registered text."}
      responses:
        "200":
          description: The check ran. Nothing was registered or written.
          content:
            application/json:
              schema:
                type: object
                required: [subject, passed, compatible, messages, sampled, unreadable, would_reject, groups, dead_letters, consumer_groups]
                properties:
                  subject: {type: string}
                  passed:
                    type: boolean
                    description: >-
                      The verdict: the schema is compatible, the recent records could be tried, and it would reject none.
                      If they were withheld, or most could not be read, it is false and `unavailable.records` says why.
                  compatible: {type: boolean}
                  messages: {type: array, items: {type: string}}
                  sampled: {type: integer}
                  unreadable: {type: integer}
                  unreadable_cause: {type: string, description: "The most common reason, and what to do about it."}
                  would_reject: {type: integer}
                  groups: {type: array, items: {$ref: "#/components/schemas/FaultGroup"}}
                  dead_letters:
                    type: object
                    required: [sampled, would_cure, more]
                    properties:
                      sampled: {type: integer}
                      would_cure: {type: integer}
                      more: {type: boolean}
                  consumer_groups: {type: array, items: {$ref: "#/components/schemas/ConsumerGroup"}}
                  unavailable: {type: object, additionalProperties: {type: string}}
        "400": {$ref: "#/components/responses/Problem"}
        "403": {$ref: "#/components/responses/Problem"}
        "404": {$ref: "#/components/responses/Problem"}
        "413": {$ref: "#/components/responses/Problem"}
        "415": {$ref: "#/components/responses/Problem"}
        "503": {$ref: "#/components/responses/Unavailable"}
components:
  schemas:
    FaultGroup:
      description: The records of one producer that have one fault. It is a ReportFinding without the share.
      type: object
      required: [team, producer, topic, path, code, count, first_seen, last_seen, message, hint]
      properties:
        team: {type: string}
        producer: {type: string}
        topic: {type: string}
        part: {type: string}
        path: {type: string, description: "A JSON Pointer, with * for each array index."}
        code: {type: string}
        rule: {type: string}
        count: {type: integer}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
        message: {type: string}
        hint: {type: string}
    SchemaStatus:
      type: object
      required: [subject, rollout, min_version, active, candidate, producers]
      properties:
        subject: {type: string}
        rollout: {type: string, enum: [auto, staged]}
        min_version: {type: integer}
        active:
          type: object
          required: [version, id, schema_type, schema]
          properties:
            version: {type: integer}
            id: {type: integer}
            schema_type: {type: string}
            schema: {type: string}
        candidate:
          type: [object, "null"]
          required: [version, id, schema_type, schema, checked, failed, failing, breaking, rolled_back, groups]
          properties:
            version: {type: integer}
            id: {type: integer}
            schema_type: {type: string}
            schema: {type: string}
            checked: {type: integer}
            failed: {type: integer}
            failing: {type: boolean}
            breaking: {type: array, items: {type: string}, description: The producers that block a promotion.}
            rolled_back: {type: boolean}
            groups: {type: array, items: {$ref: "#/components/schemas/FaultGroup"}}
        problem: {type: string, description: Why a newer version cannot be used.}
        change:
          description: The step that made the version active.
          type: object
          required: [action, time]
          properties:
            action: {type: string, enum: [first_use, promote, rollback, replace]}
            by: {type: string}
            time: {type: string, format: date-time}
            forced: {type: boolean}
        producers:
          description: The last day's accepted records.
          type: array
          items:
            type: object
            required: [producer, version, records, last_seen]
            properties:
              producer: {type: string}
              version: {type: integer}
              records: {type: integer}
              last_seen: {type: string, format: date-time}
