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
          files: ["!$test", "!**/internal/broker/**", "!**/loadtest/**"]
          deny:
            - pkg: github.com/segmentio/kafka-go
              desc: Kafka traffic goes through internal/broker
        srclient:
          files: ["!$test", "!**/registry/**"]
          deny:
            - pkg: github.com/riferrei/srclient
              desc: registry calls go through the registry package
  exclusions:
    presets:
      - std-error-handling
