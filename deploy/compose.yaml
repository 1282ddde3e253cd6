# From the repository's root: docker compose --env-file .env -f deploy/compose.yaml up --detach --build
name: ci-compare

services:
  bot:
    build: ..
    env_file: ../.env
    environment:
      CI_COMPARE_DATABASE_URL: postgresql://ci_compare:${POSTGRES_PASSWORD}@database/ci_compare
      CI_COMPARE_HOST: 0.0.0.0
      CI_COMPARE_PORT: "8080"
    ports:
      - 127.0.0.1:8080:8080 # for the proxy that ends TLS
    depends_on:
      database:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 30s # running work gets 20
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # Started only with --profile proxy. Leave it out if you have a proxy of your own.
  proxy:
    image: caddy:2
    profiles: [proxy]
    environment:
      CI_COMPARE_PUBLIC_URL: ${CI_COMPARE_PUBLIC_URL:-https://ci-compare.example.com}
      UPSTREAM: bot:8080
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    restart: unless-stopped

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: ci_compare
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?add it to .env, in letters and digits, and pass --env-file .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ci_compare]
      interval: 5s
      start_period: 30s
    restart: unless-stopped

volumes:
  certificates:
  database:
