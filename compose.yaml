# Apache Kafka, Confluent Schema Registry and the gateway, with the example
# subjects loaded. For trying things out: one broker, and no authentication.
#
#   docker compose up --build --wait
name: schemagate

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes: ["kafka-data:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 60s

  registry:
    image: confluentinc/cp-schema-registry:7.9.0
    ports: ["127.0.0.1:8081:8081"]
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://kafka:19092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://localhost:8081/subjects"]
      interval: 5s
      timeout: 5s
      start_period: 90s

  # The gateway creates only its own topics, so the producers' are made here.
  create-topics:
    image: apache/kafka:4.1.0
    depends_on:
      kafka: {condition: service_healthy}
    entrypoint: [sh, -ec]
    command:
      - |
        for topic in orders page-views shipments; do
          /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --create --if-not-exists --topic "$$topic" --partitions 3
        done

  load-schemas:
    build: .
    depends_on:
      registry: {condition: service_healthy}
    volumes: ["./schemas:/schemas:ro"]
    command: [schema, push, /schemas, --registry, "http://registry:8081"]

  gateway:
    build: .
    ports: ["127.0.0.1:8080:8080"]
    depends_on:
      create-topics: {condition: service_completed_successfully}
      load-schemas: {condition: service_completed_successfully}
    environment:
      KAFKA_BROKER: kafka:19092
      SCHEMA_REGISTRY_URL: http://registry:8081
    volumes: ["./deploy/gateway.yaml:/etc/schemagate/gateway.yaml:ro"]
    read_only: true
    stop_grace_period: 45s # longer than drain.timeout and kafka.delivery_timeout together
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=-, "http://127.0.0.1:8080/readyz"]
      interval: 5s
      timeout: 5s
      start_period: 30s

volumes:
  kafka-data:
