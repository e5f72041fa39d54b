# The whole pipeline on one machine: REMAND_TOKEN=... docker compose up --build
# Every published port is on loopback.
name: remand

x-remand: &remand
  image: remand:local
  pull_policy: never
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 60s
  environment:
    REMAND_CONFIG: /etc/remand/remand.yaml
    REMAND_TOKEN: ${REMAND_TOKEN:?set it to a secret of 16 or more characters}
  volumes:
    - ./deploy/compose/remand:/etc/remand:ro
    - models:/var/cache/remand
    - data:/var/lib/remand
  depends_on:
    topics: {condition: service_completed_successfully}
    redis: {condition: service_started}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/readyz')"]
    interval: 15s
    start_period: 15m

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 2m

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # The judges' budget lives here, and should outlast a restart.
    command: [redis-server, --appendonly, "yes"]
    volumes: ["redis:/data"]

  topics:
    <<: *remand
    build: .
    pull_policy: build
    command: [topics]
    restart: "no"
    healthcheck: {disable: true}
    depends_on:
      kafka: {condition: service_healthy}

  laya:
    <<: *remand
    command: worker laya --metrics-host 0.0.0.0 --metrics-port 9464
  referee:
    <<: *remand
    command: worker referee --metrics-host 0.0.0.0 --metrics-port 9464
  corrector:
    <<: *remand
    command: worker corrector --metrics-host 0.0.0.0 --metrics-port 9464
  cache:
    <<: *remand
    command: worker cache --metrics-host 0.0.0.0 --metrics-port 9464
  monitor:
    <<: *remand
    command: worker monitor --metrics-host 0.0.0.0 --metrics-port 9464
  learner:
    <<: *remand
    command: worker learner --metrics-host 0.0.0.0 --metrics-port 9464
  audit:
    <<: *remand
    command: worker audit --metrics-host 0.0.0.0 --metrics-port 9464
  server:
    <<: *remand
    command: serve --host 0.0.0.0 --port 9464
    ports: ["127.0.0.1:8480:9464"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./helm/remand/alerts/rules.yaml:/etc/prometheus/rules.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.2.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${REMAND_TOKEN}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
    volumes:
      - ./deploy/compose/grafana-datasource.yml:/etc/grafana/provisioning/datasources/remand.yml:ro
      - ./deploy/compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/remand.yml:ro
      - ./helm/remand/dashboards:/etc/grafana/dashboards:ro

volumes:
  kafka:
  redis:
  prometheus:
  models:
  data:
