components:
  responses:
    OverQuota:
      description: The producer is over its quota. This request wrote nothing.
      headers: &retryAfter
        Retry-After: {required: true, description: Seconds until the same request fits the quota., schema: {type: integer}}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    RestProxyOverQuota:
      description: The producer is over its quota (error code 429). This request wrote nothing.
      headers: *retryAfter
      content: &restProxyError
        application/json:
          schema: {$ref: "#/components/schemas/RestProxyError"}
        application/vnd.kafka.v2+json:
          schema: {$ref: "#/components/schemas/RestProxyError"}
    RestProxyTimeout:
      description: The body did not come whole in time (error code 408). Nothing was written.
      content: *restProxyError
