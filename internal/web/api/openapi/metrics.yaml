paths:
  /metrics:
    get:
      operationId: getMetrics
      tags: [Service]
      summary: This replica's metrics, for Prometheus
      description: With metrics.listen, it is served only there, and is a 404 here.
      responses:
        "200":
          description: The Prometheus text format.
          content:
            text/plain:
              schema: {type: string}
        "404": {$ref: "#/components/responses/Problem"}
        "503":
          description: Too many scrapes are in progress.
          content:
            text/plain:
              schema: {type: string}
