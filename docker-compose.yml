# Put LOADLOOM_API_KEY and POSTGRES_PASSWORD in .env, then run `docker compose up --build --wait`.
# docs/operations.md has the other settings, which go in the same file.
name: loadloom

x-loadloom: &loadloom
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 45s # requests get 30 seconds to finish
  cap_drop: [ALL]
  env_file: [{ path: .env, required: false }]
  environment:
    LOADLOOM_API_KEY: ${LOADLOOM_API_KEY:?Set it in .env, for instance to the output of openssl rand -hex 32}
    LOADLOOM_DATABASE_URL: postgresql://loadloom@postgres/loadloom
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?Set it in .env, for instance to the output of openssl rand -hex 32}
    LOADLOOM_BROKER_URL: redis://redis
    LOADLOOM_STORE_URL: ${LOADLOOM_STORE_URL:-/store}
  volumes: [store:/store, kernels:/data/kernels]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-timing: &timing { interval: 10s, timeout: 10s, retries: 6, start_period: 30s }

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: loadloom
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      <<: *timing
      # Over TCP, since the first start runs a temporary server on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, loadloom]

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # it holds nothing that the database cannot send again
    healthcheck:
      <<: *timing
      test: [CMD, redis-cli, ping]

  migrate:
    <<: *loadloom
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  api:
    <<: *loadloom
    command: [api, --host, 0.0.0.0, --workers, "${LOADLOOM_API_WORKERS:-1}"]
    ports: ["${LOADLOOM_PUBLISH:-127.0.0.1:8000}:8000"]
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]

  worker:
    <<: *loadloom
    command: [worker]
    healthcheck:
      <<: *timing
      test: [CMD, python, -c, "import os, redis; redis.from_url(os.environ['LOADLOOM_BROKER_URL']).ping()"]

volumes:
  database:
  kernels: # compiled once for all the containers, and safe to remove
  store:
