package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.Wait;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
@Tag("long")
@OnBothLogs
class LeavingOutTest {
  private final Layout layout;

  LeavingOutTest(Layout layout) {
    this.layout = layout;
  }

  @Test
  void everyFailingTenantIsNamedAndWithinTheLimitTheRestCommit() {
    try (Fleet fleet = Shops.on(layout)) {
      Shops.spoil(fleet, 2, 8);
      fleet.node(0).byHand("ALTER TABLE t_5.users ADD CONSTRAINT never CHECK (runs = 0)");
      List<String> causes = List.of("23502[t_2, t_8]", "23514[t_5]");

      assertThat(Shops.failed(fleet.apply(Shops.STRICT, "--dry-run").assertAborted()))
          .isEqualTo(causes);
      Cli over = fleet.apply(Shops.STRICT, "--leave-out-failed", "2").assertAborted();
      assertThat(Shops.failed(over)).isEqualTo(causes);
      assertThat(over.at("/error/hint")).contains("fails in 3 tenants");
      assertThat(
              fleet
                  .apply("ALTER TABLE nowhere ADD a int", "--leave-out-failed", "99")
                  .assertAborted()
                  .at("/error/hint"))
          .contains("everywhere");
      assertThat(Shops.runs(fleet)).isEqualTo("0000000000");

      assertThat(
              Shops.failed(fleet.apply(Shops.STRICT, "--leave-out-failed", "3").assertCommitted()))
          .isEqualTo(causes);
      assertThat(Shops.runs(fleet)).isEqualTo("1011011011");
      assertThat(Shops.inState(fleet, "behind")).containsExactly("t_2", "t_5", "t_8");
      assertThat(fleet.text("doctor").out())
          .contains("t_8 (behind: version 2", "contains null values");
      assertThat(fleet.run("drift").at("/drift")).isEqualTo("false");
      assertThat(fleet.apply("SELECT", "--require-all").assertAborted().at("/error/message"))
          .contains("behind: version 2");

      Cli later =
          fleet
              .apply("UPDATE users SET runs = runs * 3", "--leave-out-failed", "3")
              .assertCommitted();
      assertThat(later.json().path("warnings").toString())
          .contains("t_2 (behind", "contains null values");
      Shops.mend(fleet, 2, 8);
      fleet.node(0).byHand("ALTER TABLE t_5.users DROP CONSTRAINT never");
      if (layout == Layout.NO_SERVER) {
        fleet.apply("SELECT").assertCommitted();
      }
      Wait.untilAsserted(() -> assertThat(Shops.runs(fleet)).isEqualTo("3333333333"));
    }
  }

  @Test
  void aTenantInWhichStagingFailsIsLeftOutAndLaterCatchesUpWithoutBeingBlocked() {
    try (Fleet fleet = Shops.on(layout)) {
      Database node = fleet.node(0);
      node.execute("INSERT INTO t_3.users SELECT i, 'same', 0 FROM generate_series(2, 30000) i");
      List<String> files = node.query("SELECT 't_3.users'::regclass::oid");
      String script =
          "CREATE UNIQUE INDEX by_mail ON users (email); ALTER TABLE users ALTER runs TYPE bigint";
      node.byHand("CREATE MATERIALIZED VIEW t_3.emails AS SELECT email FROM t_3.users");
      assertThat(
              fleet
                  .apply(script, "--online", "--leave-out-failed", "1")
                  .assertAborted()
                  .at("/error/hint"))
          .contains("is not left out for this");
      node.byHand("DROP MATERIALIZED VIEW t_3.emails");

      assertThat(
              Shops.failed(
                  fleet.apply(script, "--online", "--leave-out-failed", "1").assertCommitted()))
          .containsExactly("23505[t_3]");
      assertThat(node.query("SELECT count(*) FROM pg_indexes WHERE indexname = 'by_mail'"))
          .containsExactly("5");

      node.execute("UPDATE t_3.users SET email = id");
      Shops.addTenant(fleet, "t_3", "a");
      assertThat(node.query("SELECT count(*) || pg_typeof(min(runs))::text FROM t_3.users"))
          .containsExactly("30000bigint");
      assertThat(node.query("SELECT 't_3.users'::regclass::oid"))
          .as("the table was copied")
          .isNotEqualTo(files);
      assertThat(fleet.run("drift").exit()).isZero();
    }
  }

  @Test
  void aRemovedTenantIsReportedUntilItIsForgotten() {
    try (Fleet fleet = Shops.on(layout)) {
      assertThat(fleet.run("tenant", "remove", "t_4").exit()).isZero();
      assertThat(fleet.text("doctor").out()).doesNotContain("t_4");
      assertThat(fleet.apply(Shops.UP).assertCommitted().json().path("warnings").toString())
          .contains("t_4 (removed, and behind)");
      assertThat(fleet.text("doctor").out()).contains("t_4 (removed, and behind)");
      assertThat(fleet.apply("SELECT", "--require-all").assertAborted().at("/error/hint"))
          .contains("--forget");

      assertThat(fleet.run("tenant", "remove", "t_4", "--forget").exit()).isZero();
      assertThat(fleet.apply("SELECT", "--require-all").assertCommitted().at("/warnings/0"))
          .isEmpty();
      assertThat(Shops.runs(fleet)).isEqualTo("1110111111");
    }
  }

  @Test
  void inAFleetWithoutTenantsNodesAreLeftOut() {
    try (Fleet fleet = layout.fleet(0, 1, 2)) {
      Supplier<String> runs =
          () ->
              fleet.nodes.stream()
                  .map(node -> Shops.runs(node, "public"))
                  .collect(Collectors.joining());
      fleet
          .apply(
              "CREATE TABLE users (id int, email text, runs int); INSERT INTO users VALUES (1, NULL, 0); CREATE TABLE visits (day int) PARTITION BY LIST (day)")
          .assertCommitted();
      fleet.node(0).execute("UPDATE users SET email = 'x'");
      assertThat(Shops.failed(fleet.apply(Shops.STRICT, "--leave-out-failed", "1").assertAborted()))
          .containsExactly("23502[b, c]");
      assertThat(fleet.run("nodes").ofNodes("state")).containsOnly("active");

      fleet.node(2).execute("UPDATE users SET email = 'x'");
      assertThat(
              fleet
                  .apply(Shops.STRICT, "--leave-out-failed", "1")
                  .assertCommitted()
                  .ofNodes("state"))
          .containsExactly("committed", "behind", "committed");
      assertThat(runs.get()).isEqualTo("101");
      assertThat(fleet.nodeReport("b").toString()).contains("behind", "contains null values");
      assertThat(fleet.text("doctor").out()).contains("it is behind", "contains null values");
      assertThat(fleet.apply("SELECT", "--require-all").exit()).isNotZero();
      assertThat(
              fleet
                  .apply("UPDATE users SET runs = runs * 3", "--leave-out-failed", "1")
                  .assertCommitted()
                  .json()
                  .path("warnings")
                  .toString())
          .contains("node b is behind", "contains null values");

      fleet.nodes.forEach(
          node -> node.byHand("CREATE TABLE visits_2 PARTITION OF visits FOR VALUES IN (2)"));
      fleet.node(1).execute("UPDATE users SET email = 'x'");
      if (layout == Layout.NO_SERVER) {
        fleet.apply("SELECT").assertCommitted();
      }
      fleet.awaitActive();
      assertThat(runs.get()).isEqualTo("333");
      assertThat(fleet.text("doctor").out()).doesNotContain("it is behind");
      fleet.assertAlike();
    }
  }
}
