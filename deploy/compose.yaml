# UNBUILT: `docker compose config` accepts this file, and no container engine has run it.
# It brings no Temporal. docs/how-to/deployment.md lists what goes into .env, beside this file.
name: threadwork

x-threadwork: &threadwork
  build: {context: .., dockerfile: deploy/Containerfile}
  restart: unless-stopped
  env_file: .env
  environment:
    STORE_URL: postgresql://threadwork:${STORE_PASSWORD:?set it in .env}@store/threadwork
    HTTP_HOST: 0.0.0.0
  configs:
    - {source: threadwork, target: /etc/threadwork/threadwork.yaml}
  depends_on:
    store: {condition: service_healthy}

services:
  store:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: threadwork
      POSTGRES_PASSWORD: ${STORE_PASSWORD}
    volumes: [store:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=threadwork]
      interval: 5s

  gateway:
    <<: *threadwork
    command: [gateway]
    ports: ["127.0.0.1:8790:8790"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8790/healthz')"]

  # Do not scale this service. Containers cannot see each other's agents, so each needs a volume of its own.
  worker:
    <<: *threadwork
    command: [worker]
    volumes: [worker:/var/lib/threadwork]
    stop_grace_period: 6m

configs:
  threadwork: {file: threadwork.yaml}

volumes:
  store:
  worker:
