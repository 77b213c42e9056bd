security:
  - bearer: []
  - basic: []
components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: >-
        An API key, or a token of the configured OpenID Connect provider. The caller's role and
        granted topics decide between 403 and an answer. Nothing is asked for where auth is disabled.
    basic:
      type: http
      scheme: basic
      description: The same key or token as the password. The user name is ignored.
  headers:
    Challenge:
      required: true
      description: The schemes in which to send credentials.
      schema: {type: string}
  responses:
    Unauthenticated:
      description: No credentials were sent, or the key or token is not accepted.
      headers:
        WWW-Authenticate: {$ref: "#/components/headers/Challenge"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    RestProxyUnauthenticated:
      description: No credentials were sent, or the key or token is not accepted (error code 40101).
      headers:
        WWW-Authenticate: {$ref: "#/components/headers/Challenge"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/RestProxyError"}
        application/vnd.kafka.v2+json:
          schema: {$ref: "#/components/schemas/RestProxyError"}
    RestProxyUnavailable:
      description: The token cannot be verified now, or the gateway is overloaded (error code 50003).
      content:
        application/json:
          schema: {$ref: "#/components/schemas/RestProxyError"}
