# Settings go in .env; docs/operations.md has the steps.
name: mvcars

x-mvcars: &mvcars
  build: .
  init: true
  restart: unless-stopped
  # Longer than MVCARS_SHUTDOWN_SECONDS, so that jobs finish or are queued again.
  stop_grace_period: 30s
  env_file: .env
  environment:
    MVCARS_REDIS_URL: ${MVCARS_REDIS_URL:-redis://:${REDIS_PASSWORD}@redis:6379/0}
    MVCARS_WORKERS: ${MVCARS_WORKERS:-1}
    MVCARS_PORT: ${MVCARS_PORT:-8000}
  volumes:
    - data:/data
  depends_on:
    redis:
      condition: service_healthy

services:
  api:
    <<: *mvcars
    command: [api]
    ports:
      - 127.0.0.1:${MVCARS_PORT:-8000}:${MVCARS_PORT:-8000}

  worker:
    <<: *mvcars
    command: [worker]
    healthcheck:
      disable: true # it has no port; the API's /readyz counts the workers
    deploy:
      replicas: 2

  redis:
    image: valkey/valkey:9
    restart: unless-stopped
    command:
      - valkey-server
      - --requirepass
      - ${REDIS_PASSWORD:?put a long random hexadecimal REDIS_PASSWORD in .env}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 5s
    volumes:
      - redis:/data

volumes:
  data:
  redis:
