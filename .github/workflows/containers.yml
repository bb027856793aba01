name: containers

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  testcontainers:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
          cache: maven
      - run: mvn -B verify -Pcontainers

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    defaults:
      run:
        working-directory: compose
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --wait
      - run: docker compose exec -T orchestrator lockstep submit --wait --timeout 2m -c 'CREATE TABLE hello (id int)'
      - run: for node in a b c; do docker compose exec -T "node-$node" psql -U postgres app -c 'TABLE hello'; done
      - run: docker compose exec -T orchestrator pg_dump --version
      - if: failure()
        run: docker compose logs
