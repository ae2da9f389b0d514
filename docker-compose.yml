# Copy .env.example to .env and fill it in, then: docker compose up --build --detach
name: grillo

x-grillo: &grillo
  image: grillo-tasks:0.2.0
  pull_policy: never # `migrate` builds it.
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  extra_hosts: ["host.docker.internal:host-gateway"]
  env_file: [{path: .env, required: false}]
  environment:
    GRILLO_DATABASE_URL: ${GRILLO_DATABASE_URL:-postgresql://grillo:${POSTGRES_PASSWORD}@postgres/grillo}
    GRILLO_REDIS_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
    GRILLO_API_TOKEN: ${GRILLO_API_TOKEN:?set it in .env to the output of openssl rand -hex 32}
    GRILLO_TIMEZONE: ${GRILLO_TIMEZONE:?set it in .env to a name such as Europe/Rome}
    # Inside the containers. The ports in .env choose those on this machine.
    GRILLO_WEB_HOST: 0.0.0.0
    GRILLO_WEB_PORT: "8420"
    GRILLO_FLOWER_PORT: "5555"
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  healthcheck: &probe
    test: [CMD, alive, "30"]
    interval: 15s
    timeout: 10s
    start_period: 2m

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: grillo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env to the output of openssl rand -hex 32}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C.UTF-8 --locale-provider=builtin --builtin-locale=C.UTF-8
    volumes: ["postgres:/var/lib/postgresql"]
    shm_size: 256m
    healthcheck:
      # Over TCP: the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=grillo]
      interval: 5s
      start_period: 1m

  redis:
    image: valkey/valkey:9
    restart: unless-stopped
    # Nothing on disk: all that is owed is in Postgres.
    command: [valkey-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env to the output of openssl rand -hex 32}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *grillo
    build: {context: ., dockerfile: workers/Dockerfile}
    pull_policy: build
    command: [grillo, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck: {disable: true}

  worker-celery:
    <<: *grillo
    command: [celery, --quiet, worker, --queues=celery, --hostname=celery@%h, --without-mingle, --without-gossip]
    stop_grace_period: 90s

  worker-chat:
    <<: *grillo
    command: [celery, --quiet, worker, --queues=grillo.chat, --hostname=chat@%h, --without-mingle, --without-gossip]
    stop_grace_period: 330s # GRILLO_CORTEX_TIMEOUT, and time to store the answer.

  worker-memory:
    <<: *grillo
    command: [celery, --quiet, worker, --queues=grillo.memory, --hostname=memory@%h, --without-mingle, --without-gossip]
    stop_grace_period: 330s

  worker-delivery:
    <<: *grillo
    command:
      [celery, --quiet, worker, --queues=grillo.delivery, --hostname=delivery@%h, --without-mingle, --without-gossip]
    stop_grace_period: 90s

  beat:
    <<: *grillo
    command: [celery, --quiet, beat]
    deploy: {replicas: 2}

  flower:
    <<: *grillo
    command: [celery, --quiet, flower, --conf=/opt/flower_options.py]
    ports: ["127.0.0.1:${GRILLO_FLOWER_PORT:-5555}:5555"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"]

  web:
    <<: *grillo
    command: [grillo, web]
    ports: ["127.0.0.1:${GRILLO_WEB_PORT:-8420}:8420"]
    healthcheck:
      <<: *probe
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8420/readyz')"]

volumes:
  postgres:
