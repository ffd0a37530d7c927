# The whole stack on one machine. Run ./passwords first. See docs/deployment.md.
name: patsift

x-broker: &broker
  PATSIFT_BROKER_URL: amqp://patsift:${BROKER_PASSWORD:?run ./passwords}@rabbitmq:5672
x-index: &index
  PATSIFT_ELASTICSEARCH_URL: http://patsift:${INDEX_PASSWORD:?run ./passwords}@elasticsearch:9200

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # Unlike the default driver, it rotates.

x-patsift: &patsift
  <<: *service
  image: patsift-cpu:local
  pull_policy: never
  env_file: [{path: settings.env, required: false}]
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  networks: [closed]
  stop_grace_period: 2m
  depends_on:
    rabbitmq: {condition: service_healthy}
    elasticsearch: {condition: service_healthy}
  healthcheck: &ready
    test: [CMD, python, -c, &ask "import http.client as h, sys; c = h.HTTPConnection(sys.argv[1]); c.request('GET', '/readyz'); sys.exit(c.getresponse().status != 200)", "127.0.0.1:9464"]
    interval: 15s
    start_period: 5m

services:
  intake:
    <<: *patsift
    build: {context: ../.., dockerfile: deploy/Dockerfile} # Once, for all that use the image.
    command: [intake, --wait]
    environment: *broker

  worker:
    <<: *patsift
    command: [worker, --wait, --no-download]
    environment:
      <<: [*broker, *index]

  keeper:
    <<: *patsift
    command: [keeper, --wait]
    environment: *index

  desk:
    <<: *patsift
    command: [serve, --host, 0.0.0.0, --no-download]
    environment:
      <<: *index
      PATSIFT_DESK_PASSWORD: ${DESK_PASSWORD:?run ./passwords}
    networks: [closed, published]
    ports: ["127.0.0.1:8750:8750"]
    healthcheck:
      <<: *ready
      test: [CMD, python, -c, *ask, "127.0.0.1:8750"]

  # For commands: docker compose run --rm patsift status
  patsift:
    <<: *patsift
    profiles: [commands]
    restart: "no"
    logging: {driver: none} # Results and search hits are unpublished text.
    healthcheck: {disable: true}
    environment:
      <<: [*broker, *index]

  rabbitmq:
    <<: *service
    image: rabbitmq:4.2.5
    hostname: rabbitmq # Its data belongs to the node's name.
    user: rabbitmq # As root, the health check could create a cookie that the server cannot read.
    configs:
      - {source: broker-settings, target: /etc/rabbitmq/conf.d/20-patsift.conf, mode: 0444}
      - {source: broker-accounts, target: /etc/rabbitmq/accounts.json, mode: 0444}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    networks: [closed, published]
    ports: ["127.0.0.1:5672:5672"]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, rabbitmq-diagnostics, -q, check_port_listener, "5672"]
      interval: 30s
      start_period: 5m

  elasticsearch:
    <<: *service
    image: elasticsearch:8.19.21
    environment:
      discovery.type: single-node
      xpack.security.enabled: "true"
      ingest.geoip.downloader.enabled: "false"
      ES_JAVA_OPTS: -Xms${INDEX_HEAP:-2g} -Xmx${INDEX_HEAP:-2g}
    configs:
      - {source: index-roles, target: /usr/share/elasticsearch/config/roles.yml, mode: 0444}
      - {source: index-users, target: /usr/share/elasticsearch/config/users, mode: 0444}
      - {source: index-grants, target: /usr/share/elasticsearch/config/users_roles, mode: 0444}
    volumes: ["elasticsearch:/usr/share/elasticsearch/data"]
    networks: [closed, published]
    ports: ["127.0.0.1:9200:9200"]
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, curl, -s, --noproxy, "*", -o, /dev/null, "http://127.0.0.1:9200"] # A 401 will do.
      interval: 15s
      start_period: 5m

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes: ["../prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    networks: [closed, published]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./passwords}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/patsift.json
    volumes:
      - ../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    networks: [published]
    ports: ["127.0.0.1:3000:3000"]

configs:
  # A broker that imports its accounts at the first start never creates `guest`.
  broker-settings:
    content: |
      definitions.import_backend = local_filesystem
      definitions.local.path = /etc/rabbitmq/accounts.json
  broker-accounts:
    content: |
      {
        "vhosts": [{"name": "/"}],
        "users": [
          {"name": "patsift", "password": "${BROKER_PASSWORD:?run ./passwords}", "tags": []},
          {"name": "publisher", "password": "${PUBLISHER_PASSWORD:?run ./passwords}", "tags": []},
          {"name": "subscriber", "password": "${SUBSCRIBER_PASSWORD:?run ./passwords}", "tags": []}
        ],
        "permissions": [
          {
            "user": "patsift", "vhost": "/",
            "configure": "^patsift(\\..*)?$$", "write": "^patsift(\\..*)?$$", "read": "^patsift(\\..*)?$$"
          },
          {"user": "publisher", "vhost": "/", "configure": "^$$", "write": "^patsift$$", "read": "^$$"},
          {
            "user": "subscriber", "vhost": "/",
            "configure": "^outcomes\\.", "write": "^outcomes\\.", "read": "^(outcomes\\..*|patsift\\.outcomes)$$"
          }
        ]
      }
  index-roles:
    content: |
      patsift:
        indices: [{names: ["patsift-*"], privileges: [all]}]
      reader:
        indices: [{names: [patsift-published], privileges: [read, view_index_metadata]}]
  index-users:
    content: |
      patsift:${INDEX_PASSWORD_HASH:?run ./passwords}
      reader:${INDEX_READER_PASSWORD_HASH:?run ./passwords}
      admin:${INDEX_ADMIN_PASSWORD_HASH:?run ./passwords}
  index-grants:
    content: |
      patsift:patsift
      reader:reader
      superuser:admin

networks:
  closed: {internal: true} # No route out of the machine.
  published: {} # Docker publishes no port of a container that has internal networks only.

volumes:
  rabbitmq:
  elasticsearch:
  prometheus:
  grafana:
