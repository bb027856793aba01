# A local cluster. Its passwords are public, so every port is published on loopback only.
name: lockstep

x-lockstep: &lockstep
  build:
    context: ..
    dockerfile: compose/Dockerfile
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    kafka: {condition: service_healthy}
    registry: {condition: service_healthy}

x-worker: &worker
  <<: *lockstep
  healthcheck:
    test: [CMD-SHELL, "find /tmp/alive -newermt '-10 seconds' | grep -q ."]
    interval: 5s
    start_period: 60s

x-node: &node
  image: postgres:18.6-trixie
  restart: unless-stopped
  command: [postgres, -c, max_prepared_transactions=20]
  environment:
    POSTGRES_DB: app
    POSTGRES_PASSWORD: lockstep-local
  healthcheck:
    # Over TCP, because the image first starts a server that listens only on its socket.
    test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
    interval: 2s
    start_period: 30s

services:
  kafka:
    image: apache/kafka:4.2.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      CLUSTER_ID: bG9ja3N0ZXAtY29tcG9zZQ
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: INTERNAL://kafka:19092,CONTROLLER://kafka:19093,HOST://0.0.0.0:9092
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      # With no replica, a commit decision must be on disk before it is acknowledged.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      start_period: 60s

  registry:
    image: confluentinc/cp-schema-registry:8.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:8081:8081"]
    depends_on:
      kafka: {condition: service_healthy}
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: kafka:19092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: "1"
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8081"]
      interval: 5s
      start_period: 90s

  node-a:
    <<: *node
    ports: ["127.0.0.1:5441:5432"]
    volumes: ["node-a:/var/lib/postgresql"]

  node-b:
    <<: *node
    ports: ["127.0.0.1:5442:5432"]
    volumes: ["node-b:/var/lib/postgresql"]

  # With stock settings, so that its votes are leased.
  node-c:
    <<: *node
    command: [postgres]
    ports: ["127.0.0.1:5443:5432"]
    volumes: ["node-c:/var/lib/postgresql"]

  worker-a:
    <<: *worker
    command: [worker, --kafka, "kafka:19092", --node, "a=env:NODE_URL", --health-file, /tmp/alive]
    environment:
      NODE_URL: postgres://postgres:lockstep-local@node-a:5432/app
      LOCKSTEP_SCHEMA_REGISTRY: http://registry:8081

  worker-b:
    <<: *worker
    command: [worker, --kafka, "kafka:19092", --node, "b=env:NODE_URL", --health-file, /tmp/alive]
    environment:
      NODE_URL: postgres://postgres:lockstep-local@node-b:5432/app
      LOCKSTEP_SCHEMA_REGISTRY: http://registry:8081

  worker-c:
    <<: *worker
    command: [worker, --kafka, "kafka:19092", --node, "c=env:NODE_URL", --health-file, /tmp/alive]
    environment:
      NODE_URL: postgres://postgres:lockstep-local@node-c:5432/app
      LOCKSTEP_SCHEMA_REGISTRY: http://registry:8081

  orchestrator:
    <<: *lockstep
    command: [server, --listen, "0.0.0.0:7420", --kafka, "kafka:19092", --data, /var/lib/lockstep, --node, a, --node, b, --node, c]
    ports: ["127.0.0.1:7420:7420"]
    volumes: ["orchestrator:/var/lib/lockstep"]
    environment:
      LOCKSTEP_TOKEN: ${LOCKSTEP_TOKEN:-lockstep-local}
      LOCKSTEP_SCHEMA_REGISTRY: http://registry:8081
    healthcheck:
      test: [CMD, lockstep, nodes]
      interval: 15s
      timeout: 30s
      start_period: 90s

volumes:
  kafka:
  node-a:
  node-b:
  node-c:
  orchestrator:
