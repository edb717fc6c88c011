# docs/deploy.md says how to use this, and what has been tested.
name: coverslip

x-service: &service
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

x-timing: &timing
  interval: 30s
  timeout: 25s
  start_period: 5m

# A worker's check starts Python, which takes seconds.
x-seldom: &seldom { <<: *timing, interval: 2m }

x-coverslip: &coverslip
  <<: *service
  build: { context: .., dockerfile: docker/Dockerfile, target: coverslip }
  user: "10001:10001"
  environment:
    COVERSLIP_DATA: /data
    COVERSLIP_URL: &url https://${COVERSLIP_HOST:?Set the server's name in .env}${COVERSLIP_PORT:+:${COVERSLIP_PORT}}
    COVERSLIP_HOSTS: 127.0.0.1
    COVERSLIP_SLIDE_ROOTS: /archive
    DATABASE_URL: postgres://coverslip:${POSTGRES_PASSWORD:?Set it in .env}@${COVERSLIP_MAIN:-postgres}:5432/coverslip
    CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@${COVERSLIP_MAIN:-redis}:6379/0
    HF_HOME: /data/downloads
  env_file: [{ path: .env, required: false }]
  volumes:
    - ${COVERSLIP_DATA_FOLDER:-data}:/data
    - ${COVERSLIP_BACKUP_FOLDER:-backups}:/backups
    - ${COVERSLIP_ARCHIVE_FOLDER:-archive}:/archive:ro
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  stop_grace_period: 30s

x-gpu: &gpu
  <<: *coverslip
  profiles: [gpu]
  build:
    context: ..
    dockerfile: docker/Dockerfile
    target: coverslip
    args: { TORCH_INDEX: "https://pypi.org/simple" }
  deploy:
    resources:
      reservations:
        devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

services:
  proxy:
    <<: *service
    build: { context: .., dockerfile: docker/Dockerfile, target: proxy }
    user: "10001:10001"
    command: [caddy, run, --config, /etc/caddy/Caddyfile]
    environment:
      COVERSLIP_HOST: ${COVERSLIP_HOST}
      COVERSLIP_URL: *url
      COVERSLIP_TLS: ${COVERSLIP_TLS:-internal}
      PROXY_ADDRESS: 0.0.0.0
      PROXY_HTTP_PORT: "8080"
      PROXY_HTTPS_PORT: "8443"
      PROXY_UPSTREAM: web:8000
    ports: ["${COVERSLIP_PORT:-443}:8443", "80:8080"]
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro, ./certificates:/certificates:ro, proxy:/data]
    depends_on:
      web: { condition: service_healthy }
    healthcheck:
      <<: *timing
      test: [CMD, wget, -q, -Y, "off", -O, "-", "http://127.0.0.1:8080/healthz"]

  web:
    <<: *coverslip
    command: [coverslip, serve, --host, 0.0.0.0, --port, "8000", --no-workers]
    healthcheck:
      <<: *timing
      test:
        - CMD
        - python
        - -c
        - import http.client as h; c = h.HTTPConnection("127.0.0.1:8000");
          c.request("GET", "/healthz"); assert c.getresponse().status == 200

  short:
    <<: *coverslip
    command: [coverslip, worker, short]
    healthcheck: { <<: *seldom, test: [CMD, coverslip, worker, short, --check] }

  idle:
    <<: *coverslip
    command: [coverslip, worker, idle]
    healthcheck: { <<: *seldom, test: [CMD, coverslip, worker, idle, --check] }

  long:
    <<: *coverslip
    command: &long [coverslip, worker, long]
    healthcheck: &long-check { <<: *seldom, test: [CMD, coverslip, worker, long, --check] }

  batch:
    <<: *coverslip
    command: &batch [coverslip, worker, batch]
    healthcheck: &batch-check { <<: *seldom, test: [CMD, coverslip, worker, batch, --check] }

  long-gpu: { <<: *gpu, command: *long, healthcheck: *long-check }

  batch-gpu: { <<: *gpu, command: *batch, healthcheck: *batch-check }

  postgres:
    <<: *service
    image: postgres:17.6-bookworm
    user: postgres
    command: [postgres, -h, 0.0.0.0, -p, "5432", -c, max_connections=200]
    environment:
      POSTGRES_USER: coverslip
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    shm_size: 256mb # For parallel queries. Workers need none: they read ahead on threads.
    volumes: ["postgres:/var/lib/postgresql/data"]
    stop_grace_period: 1m
    healthcheck:
      <<: *timing
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, coverslip]

  # It keeps nothing on disk: a job's row is the truth, and workers announce waiting jobs again.
  redis:
    <<: *service
    image: redis:7.4.6-alpine
    user: redis
    command:
      [redis-server, --bind, 0.0.0.0, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      <<: *timing
      test: [CMD, redis-cli, -e, -p, "6379", ping]

volumes:
  data:
  backups:
  archive:
  postgres:
  proxy:
