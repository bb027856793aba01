package dev.lockstep.tenants;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code plan --live} in a fleet with tenants. */
@Tag("postgres")
class TenantPlanTest {
  @AutoClose private final Fleet fleet = Tenants.withUsers(true);

  @Test
  void findsTheLargestTenantAndAddsUpTheDiskOfAll() throws IOException {
    fleet
        .node(0)
        .execute(
            "INSERT INTO t_1.users (email) SELECT g FROM generate_series(1, 10000) g; INSERT INTO t_2.users (email) SELECT g FROM generate_series(1, 20000) g; ANALYZE");
    JsonNode statement =
        plan("ALTER TABLE users ALTER id TYPE bigint", "--online")
            .at("/live/scripts/0/statements/0");
    assertThat(
            Stream.of("node", "tenant", "rows", "way").map(field -> statement.path(field).asText()))
        .containsExactly("a", "t_2", "20001", "copy");
    assertThat(statement.path("disk").asText())
        .isEqualTo(
            fleet
                .node(0)
                .query(
                    "SELECT pg_total_relation_size('t_1.users') + pg_total_relation_size('t_2.users')")
                .get(0));
    Path script = Files.writeString(Cluster.folder(), "ALTER TABLE users ALTER id TYPE bigint");
    assertThat(
            fleet
                .run("plan", "--live", "--shared", script.toString())
                .at("/live/scripts/0/statements/0/obstacles/0/message"))
        .isEqualTo("relation \"users\" does not exist");
  }

  @Test
  void aPlainPasswordOfAPlannedScriptStaysOutOfTheLog() throws IOException {
    assertThat(
            plan("CREATE ROLE planned\nPASSWORD 'hunter2';\nSELECT 1", "--shared")
                .at("/live/scripts/0/statements/1/line")
                .asInt())
        .isEqualTo(3);
    assertThat(fleet.everythingInKafka()).doesNotContain("hunter2");
  }

  @Test
  void estimatesTheLocksThatPostgresTakesInATenant() throws SQLException, IOException {
    fleet
        .apply(
            "CREATE TABLE events (id int, day int, note text, PRIMARY KEY (id, day)) PARTITION BY LIST (day); CREATE INDEX ON events (note);"
                + IntStream.range(0, 12)
                    .mapToObj(
                        day ->
                            "CREATE TABLE events_"
                                + day
                                + " PARTITION OF events FOR VALUES IN ("
                                + day
                                + ");")
                    .collect(Collectors.joining()))
        .assertCommitted();
    SoftAssertions softly = new SoftAssertions();
    for (String script :
        """
        ALTER TABLE users ADD a int
        ALTER TABLE events ADD a int
        ALTER TABLE events ADD a int; ALTER TABLE events ADD CHECK (a > 0); CREATE INDEX ON events (a)
        ALTER TABLE users ALTER id TYPE bigint
        ALTER TABLE events ALTER id TYPE bigint
        UPDATE events SET note = ''
        TRUNCATE events
        DROP TABLE events
        DROP TABLE users
        CREATE TABLE a (id serial PRIMARY KEY, note text UNIQUE, who int REFERENCES users)
        CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int, note text); CREATE INDEX ON b (id); CREATE VIEW v AS TABLE a
        """
            .lines()
            .toList()) {
      try (Connection real = fleet.node(0).hold("SET search_path = t_1; " + script)) {
        double taken =
            Double.parseDouble(
                fleet
                    .node(0)
                    .query(
                        "SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE datname = current_database() AND application_name = 'holder' AND locktype IN ('relation', 'object')")
                    .get(0));
        Database.execute(real, "ROLLBACK");
        // Each node has two tenants.
        softly
            .assertThat(plan(script).at("/live/scripts/0/lockTable/locks").asDouble() / 2)
            .as(script)
            .isCloseTo(taken, withinPercentage(25));
      }
    }
    softly.assertAll();
  }

  private JsonNode plan(String script, String... flags) throws IOException {
    Cli plan =
        fleet.run(
            Cli.join(
                new String[] {
                  "plan", "--live", Files.writeString(Cluster.folder(), script).toString()
                },
                flags));
    assertThat(plan.exit()).as(plan.toString()).isZero();
    return plan.json();
  }
}
