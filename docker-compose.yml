# A Storm cluster under stormbridge, to try it: `docker compose up --build`. See docs/compose.md.
name: stormbridge

x-storm: &storm
  image: storm:2.8.3
  user: storm # As root, the image's entrypoint would chown the read-only conf, and fail.
  init: true
  restart: unless-stopped
  volumes:
    - ./deploy/storm.yaml:/conf/storm.yaml:ro

x-supervisor: &supervisor
  <<: *storm
  build: {context: ., target: supervisor}
  image: stormbridge-supervisor:local
  pull_policy: build
  depends_on: [nimbus]

# An agent shares its supervisor's network, and no files: workers must not read its token or its copies.
x-agent: &agent
  build: {context: ., target: daemon}
  image: stormbridge-daemon:local
  pull_policy: build
  restart: unless-stopped
  environment: {STORM_CONF_DIR: /conf}
  volumes:
    - ./deploy/storm.yaml:/conf/storm.yaml:ro
    - token:/run/stormbridge:ro
    - /state

x-with-token: &with-token
  volumes:
    - ./deploy/storm.yaml:/conf/storm.yaml:ro
    - token:/run/stormbridge:ro

services:
  zookeeper:
    image: zookeeper:3.9.3
    hostname: zookeeper
    restart: unless-stopped

  # Makes random tokens once, for Nimbus, the daemon and the agents.
  token:
    image: storm:2.8.3
    network_mode: none
    entrypoint: [bash, -euc]
    command:
      - |
        cd /run/stormbridge
        for file in token agent-token; do
          [ -s $$file ] || python3 -c 'import secrets; print(secrets.token_hex(32))' > $$file
          chown 1000:1000 $$file
          chmod 400 $$file
        done
    volumes:
      - token:/run/stormbridge

  stormbridge:
    build: {context: ., target: daemon}
    image: stormbridge-daemon:local
    pull_policy: build
    hostname: stormbridge
    restart: unless-stopped
    environment: {STORM_CONF_DIR: /conf} # For `docker compose exec stormbridge /stormbridge status` too.
    command: [serve, --state-dir, /state, --listen, "0.0.0.0:6680"]
    ports: ["127.0.0.1:6680:6680"]
    volumes:
      - ./deploy/storm.yaml:/conf/storm.yaml:ro
      - token:/run/stormbridge:ro
      - state:/state
    depends_on:
      token: {condition: service_completed_successfully}

  nimbus:
    <<: [*with-token, *storm]
    build: {context: ., target: nimbus}
    image: stormbridge-nimbus:local
    pull_policy: build
    hostname: nimbus
    command: [storm, nimbus]
    depends_on:
      zookeeper: {condition: service_started}
      stormbridge: {condition: service_started}

  supervisor-large:
    <<: *supervisor
    hostname: supervisor-large
    command: [storm, supervisor, -c, supervisor.cpu.capacity=400, -c, supervisor.memory.capacity.mb=4096,
              -c, "supervisor.slots.ports=[6700,6701,6702,6703]"]

  supervisor-medium:
    <<: *supervisor
    hostname: supervisor-medium
    command: [storm, supervisor, -c, supervisor.cpu.capacity=300, -c, supervisor.memory.capacity.mb=3072,
              -c, "supervisor.slots.ports=[6700,6701,6702,6703]", -c, 'supervisor.scheduler.meta={"tags":"ssd"}']

  supervisor-small:
    <<: *supervisor
    hostname: supervisor-small
    command: [storm, supervisor, -c, supervisor.cpu.capacity=200, -c, supervisor.memory.capacity.mb=2048,
              -c, "supervisor.slots.ports=[6700,6701,6702]"]

  agent-large:
    <<: *agent
    network_mode: service:supervisor-large
    command: [agent, --host, supervisor-large, --dir, /state]

  agent-medium:
    <<: *agent
    network_mode: service:supervisor-medium
    command: [agent, --host, supervisor-medium, --dir, /state]

  agent-small:
    <<: *agent
    network_mode: service:supervisor-small
    command: [agent, --host, supervisor-small, --dir, /state]

  ui:
    <<: *storm
    hostname: ui
    command: [storm, ui]
    ports: ["127.0.0.1:8080:8080"]
    depends_on: [nimbus]

  # Submits the sample once all three supervisors have joined, and exits.
  sample:
    <<: *storm
    build: {context: ., target: sample}
    image: stormbridge-sample:local
    pull_policy: build
    hostname: sample
    restart: on-failure
    command: [storm, jar, /samples.jar, stormbridge.samples.Submit, orders, orders, "3"]
    depends_on: [nimbus]

  # These two start with `--profile monitoring`.
  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    user: "1000:1000" # The token's owner.
    restart: unless-stopped
    command: [--config.file=/monitoring/prometheus.yaml, --storage.tsdb.path=/tmp/data]
    volumes:
      - ./deploy/monitoring:/monitoring:ro
      - token:/run/stormbridge:ro
    depends_on: [stormbridge]

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment: {GF_AUTH_ANONYMOUS_ENABLED: "true", GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true", GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/dashboard.json}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/monitoring/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/stormbridge.yaml:ro
      - ./deploy/monitoring/grafana-provider.yaml:/etc/grafana/provisioning/dashboards/stormbridge.yaml:ro
      - ./deploy/monitoring/dashboard.json:/dashboards/dashboard.json:ro
    depends_on: [prometheus]

volumes:
  token:
  state:
