paths:
  /metrics:
    get:
      operationId: getMetrics
      tags: [Service]
      summary: This replica's metrics, for Prometheus
      responses:
        "200":
          description: The Prometheus text format.
          content:
            text/plain:
              schema: {type: string}
        "503":
          description: Too many scrapes are in progress.
          content:
            text/plain:
              schema: {type: string}
