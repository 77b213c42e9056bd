version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        kafka-go:
          files: ["!$test", "!**/internal/kafka/**", "!**/loadtest/**"]
          deny:
            - pkg: github.com/segmentio/kafka-go
              desc: Kafka traffic goes through internal/kafka
        judge:
          files: ["**/internal/contract/**"]
          deny:
            - pkg: schemagate/internal/kafka
              desc: the judge writes nothing, and must work without Kafka
        echo:
          files: ["!**/internal/web/**", "!**/loadtest/internal/reference/**"]
          deny:
            - pkg: github.com/labstack/echo
              desc: only internal/web knows the HTTP framework; declare a web.Route
        avro:
          files: ["!$test", "!**/validate/internal/avro/**", "!**/loadtest/**"]
          deny:
            - pkg: github.com/hamba/avro
              desc: its decoders trust their input; see docs/internals/vulnerabilities.md
            - pkg: github.com/linkedin/goavro
              desc: Avro is decoded by validate alone; see docs/internals/vulnerabilities.md
        srclient:
          files: ["!$test", "!**/registry/**"]
          deny:
            - pkg: github.com/riferrei/srclient
              desc: registry calls go through the registry package
  exclusions:
    presets:
      - std-error-handling
