# The gateway's config in compose.yaml. docs/reference/configuration.md has every key.
kafka:
  brokers: ["${KAFKA_BROKER}"]
registry:
  url: ${SCHEMA_REGISTRY_URL}
auth:
  disabled: true # compose.yaml publishes its ports on loopback only
  hosts: [localhost] # so that no web page can reach it by pointing its own name there

topics:
  - name: orders
    key: /order_id
    rules:
      - {name: positive_total, expr: "message.total > 0.0", message: total must be positive}
  - name: page-views
    key: /session_id
    on_invalid: dead_letter
  - name: shipments
    key: /order_id
