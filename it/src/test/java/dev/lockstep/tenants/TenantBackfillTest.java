package dev.lockstep.tenants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.connection.Db;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A backfill in each tenant. */
@Tag("postgres")
class TenantBackfillTest {
  private static final String COUNT = "-- lockstep: batch 7\nUPDATE t SET n = n + v::int";

  @AutoClose private final Fleet fleet = Tenants.empty(true);

  @BeforeEach
  void fill() {
    fleet
        .apply(
            "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 0, v text DEFAULT '1'); INSERT INTO t SELECT generate_series(1, 40)")
        .assertCommitted();
  }

  @Test
  void eachIsRehearsedFirstAndOneThatFailsLaterStopsAlone() {
    fleet
        .node(0)
        .execute("UPDATE t_2.t SET v = 'x' WHERE id = 3; UPDATE t_1.t SET v = 'x' WHERE id = 30");
    assertThat(fleet.apply(COUNT).assertAborted("22P02", 2).at("/error/tenant")).isEqualTo("t_2");
    assertThat(sums(0, "t_1", "t_2")).containsExactly("0", "0");
    fleet.node(0).execute("UPDATE t_2.t SET v = '1'");
    Cli stopped = fleet.apply(COUNT).assertAborted("22P02", 2);
    assertThat(stopped.at("/error/tenant") + " " + stopped.at("/error/message"))
        .startsWith("t_1 at the row (id)=(30)");
    assertThat(sums(0, "t_1", "t_2")).containsExactly("29", "40");
    fleet.node(0).execute("UPDATE t_1.t SET v = '1'");
    fleet.apply(COUNT, "--resume", stopped.at("/id")).assertCommitted();
    assertThat(sums(0, "t_1", "t_2")).containsOnly("40");
    assertThat(sums(1, "t_3", Db.name(Tenants.ODD))).containsOnly("40");
    assertThat(Tenants.query(fleet, "TABLE lockstep.backfills")).isEmpty();
  }

  @Test
  void aTenantThatComesMeanwhileOrLaterOrComesBackGetsItOnce() throws SQLException {
    fleet.run("tenant", "remove", "t_2");
    String id;
    try (Connection application =
        fleet.node(0).hold("SELECT FROM t_1.t WHERE id = 20 FOR UPDATE")) {
      id = fleet.submit(COUNT);
      fleet.awaitStatus(id, "/nodes/0/build/blocker", "holder");
      Tenants.assertActive(Tenants.add(fleet, "t_meanwhile"));
      Database.execute(application, "COMMIT");
    }
    fleet.await(id).assertCommitted();
    Tenants.assertActive(Tenants.add(fleet, "t_later"));
    Tenants.assertActive(Tenants.add(fleet, "t_2"));
    assertThat(sums(0, "t_1", "t_2", "t_meanwhile", "t_later")).containsOnly("40");
    assertThat(fleet.node(0).query("SELECT count(DISTINCT xmin::text) > 5 FROM t_2.t"))
        .containsExactly("t");
    assertThat(Tenants.query(fleet, "TABLE lockstep.backfills")).isEmpty();
  }

  @Test
  void aSharedTableIsBackfilledOnlyBySharedScripts() {
    fleet
        .apply(
            "CREATE TABLE s (id int PRIMARY KEY, n int); INSERT INTO s VALUES (1, 0)", "--shared")
        .assertCommitted();
    for (String table : List.of("s", "public.s")) {
      assertThat(
              fleet
                  .apply("-- lockstep: batch\nUPDATE " + table + " SET n = n + 1")
                  .assertAborted("0A000", 2)
                  .at("/error/hint"))
          .contains("--shared");
    }
    fleet.apply("-- lockstep: batch\nUPDATE s SET n = n + 1", "--shared").assertCommitted();
    assertThat(Tenants.query(fleet, "SELECT n FROM s")).containsExactly("1", "1");
  }

  private List<String> sums(int node, String... tenants) {
    return Stream.of(tenants)
        .map(tenant -> fleet.node(node).query("SELECT sum(n * n) FROM " + tenant + ".t").get(0))
        .toList();
  }
}
