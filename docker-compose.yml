# A cluster on one machine: Kafka, PostgreSQL, a worker and a server. See docs/cluster.md.
# There is no default password: it does not start until deploy/secrets/database-password exists.

x-mnemolog: &mnemolog
  build:
    context: .
    dockerfile: deploy/Dockerfile
  environment:
    MNEMOLOG_LEDGER: kafka://kafka:9092
    MNEMOLOG_DATABASE: postgresql://mnemolog@postgres:5432/mnemolog
    MNEMOLOG_DATABASE_PASSWORD_FILE: /run/secrets/database-password
    MNEMOLOG_LOG_FORMAT: json
    # Passed on from your shell, if set there.
    MNEMOLOG_EMBEDDER:
  secrets: [database-password]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

x-checked: &checked
  interval: 10s
  timeout: 8s
  retries: 6
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      # A name, not a secret.
      CLUSTER_ID: bW5lbW9sb2ctY29tcG9zZQ
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_LISTENERS: PLAINTEXT://kafka:9092,CONTROLLER://kafka:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic that the broker made by itself would keep events for a week.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # With no replica, only the disk keeps an acknowledged write through a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    volumes: ["log:/var/lib/kafka/data"]
    networks: [store]
    healthcheck:
      <<: *checked
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/kafka/9092"]
    restart: unless-stopped
    stop_grace_period: 60s

  postgres:
    image: pgvector/pgvector:pg17
    # By default, the details of an error quote the row that caused it.
    command: [postgres, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: mnemolog
      POSTGRES_DB: mnemolog
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --auth-host=scram-sha-256
    secrets: [database-password]
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [store]
    healthcheck:
      <<: *checked
      # Over TCP, which the image's temporary server for a first start does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=mnemolog]
    shm_size: 256m
    restart: unless-stopped
    stop_grace_period: 60s

  worker:
    <<: *mnemolog
    command: [worker, --health-port, "8751"]
    networks: [store]
    depends_on:
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8751/readyz', timeout=6)"]

  server:
    <<: *mnemolog
    command: [serve, --host, 0.0.0.0, --port, "8750"]
    ports: ["127.0.0.1:8750:8750"]
    volumes: ["models:/home/mnemolog/.cache"]
    networks: [store, outside]
    depends_on:
      worker: {condition: service_healthy}
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8750/readyz', timeout=6)"]

networks:
  # Kafka asks for no password, so it has no published port and no route out.
  store: {internal: true}
  outside: {}

volumes:
  log: {}
  database: {}
  models: {}

secrets:
  database-password:
    file: ./deploy/secrets/database-password
