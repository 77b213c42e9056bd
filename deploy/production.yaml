# An example config for production. docs/reference/configuration.md has every key.
# Relative paths start at this file's folder. Before each change goes out, run this
# where the secrets are:
#
#   gateway config check production.yaml

listen: 0.0.0.0:8080
tls: # renewed files are taken up without a restart
  cert_file: secrets/gateway.pem
  key_file: secrets/gateway.key

metrics:
  listen: 0.0.0.0:9090 # plain HTTP with no credentials, so let only Prometheus reach it

kafka:
  brokers: [kafka-1.example.com:9093, kafka-2.example.com:9093, kafka-3.example.com:9093]
  tls: true # or {ca_file: secrets/kafka-ca.pem} for a private authority
  sasl: # docs/reference/connections.md lists the ACLs that this user needs
    mechanism: SCRAM-SHA-512
    username: gateway
    password: ${file:secrets/kafka-password}
  replication_factor: 3 # of the gateway's own topics
  delivery_timeout: 20s # outlasts the election after a broker's crash; producers must wait longer

registry:
  url: https://registry.example.com
  credentials:
    username: gateway
    password: ${file:secrets/registry-password}

auth:
  # "gateway key new" prints a key and its line. No known key has the hashes below.
  # To rotate a key, list two under one name for a while.
  keys:
    - {name: checkout, sha256: "0000000000000000000000000000000000000000000000000000000000000001", role: producer, topics: [orders]}
    - {name: web, sha256: "0000000000000000000000000000000000000000000000000000000000000002", role: producer, topics: ["clicks.*"]}
    - {name: billing, sha256: "0000000000000000000000000000000000000000000000000000000000000003", role: consumer, topics: [orders]}
    - {name: on-call, sha256: "0000000000000000000000000000000000000000000000000000000000000004", role: operator}

quotas: # for each producer on each replica; the first match wins
  - {producer: on-call} # no bound, for replays
  - {producer: web, records_per_second: 20000, bytes_per_second: 20000000, burst: 5s}
  - {producer: "*", records_per_second: 2000, bytes_per_second: 5000000}

drain: # allow the process 60 s to stop: these two, kafka.delivery_timeout and a little more
  delay: 5s # for the load balancer to see /readyz fail
  timeout: 30s

log:
  format: json

topics:
  - name: orders
    key: /order_id
    rollout: staged # a new version waits for "gateway schema promote"
  - name: "clicks.*"
    on_invalid: dead_letter
