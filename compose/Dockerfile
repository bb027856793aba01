# Build it from the project's root: docker build -f compose/Dockerfile .
FROM maven:3.9.16-eclipse-temurin-17-noble AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/root/.m2 mvn -B -q -Dmaven.test.skip -pl cli -am package \
    && mkdir /opt/lockstep \
    && tar -xzf cli/target/lockstep-*.tar.gz --strip-components=1 -C /opt/lockstep

FROM eclipse-temurin:17.0.20_8-jre-noble
# node add --from runs pg_dump, which must be as new as the nodes. Ubuntu's own is older, so it comes from PostgreSQL's repository.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates postgresql-common \
    && /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y \
    && apt-get install -y --no-install-recommends postgresql-client \
    && rm -rf /var/lib/apt/lists/* \
    && pg_dump --version
RUN useradd --system --uid 10001 --create-home --home-dir /var/lib/lockstep lockstep \
    && ln -s /opt/lockstep/lockstep /usr/local/bin/lockstep
COPY --from=build /opt/lockstep /opt/lockstep
USER 10001
WORKDIR /var/lib/lockstep
ENTRYPOINT ["lockstep"]
