# Settings go in .env; docs/operations.md has the steps.
name: mvcars

x-mvcars: &mvcars
  build: .
  init: true
  restart: unless-stopped
  # Longer than MVCARS_SHUTDOWN_SECONDS, so that jobs finish or are queued again.
  stop_grace_period: 30s
  env_file:
    - path: .env
      required: false
  environment:
    MVCARS_REDIS_URL: redis://:${REDIS_PASSWORD:?put a long random hexadecimal REDIS_PASSWORD in .env}@redis:6379/0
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
      - 127.0.0.1:8000:8000

  worker:
    <<: *mvcars
    command: [worker, --workers, "1"]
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
      - ${REDIS_PASSWORD}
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
