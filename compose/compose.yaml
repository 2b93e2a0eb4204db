# One broker, one Redis and the services, published on loopback only. See docs/running.md.
name: allotter

x-allotter: &allotter
  build:
    context: ..
    dockerfile: compose/Dockerfile
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ALLOTTER_KAFKA: kafka:19092
    ALLOTTER_REDIS: redis://redis:6379

x-service: &service
  <<: *allotter
  restart: unless-stopped
  stop_grace_period: 15s
  depends_on:
    pool: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/readyz')"]
    interval: 10s
    timeout: 5s
    start_period: 2m

services:
  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_NODE_ID: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LISTENERS: SERVICES://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: SERVICES://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: SERVICES:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: SERVICES
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_ABORT_TIMED_OUT_TRANSACTION_CLEANUP_INTERVAL_MS: 1000
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS: 1000
      KAFKA_LOG_CLEANER_DEDUPE_BUFFER_SIZE: 8388608
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 15s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

  pool:
    <<: *allotter
    command: [pool, create, default]
    depends_on:
      kafka: {condition: service_healthy}

  allocator:
    <<: *service
    command: [allocator, --metrics-host, 0.0.0.0, --metrics-port, "8080"]
    volumes: ["matcher:/var/cache/allotter"]

  projector:
    <<: *service
    command: [projector, --metrics-host, 0.0.0.0, --metrics-port, "8080"]

  gateway:
    <<: *service
    command: [gateway, --host, 0.0.0.0, --port, "8080", --tokens, /etc/allotter/tokens.yaml]
    ports: ["127.0.0.1:8080:8080"]
    configs: [{source: tokens, target: /etc/allotter/tokens.yaml}]

configs:
  tokens:
    # There is no default token: without one of 16 characters or more, the gateway refuses to start.
    content: |
      - {name: admin, may: admin, token: "${ALLOTTER_ADMIN_TOKEN:-}"}

volumes:
  kafka:
  redis:
  matcher:
