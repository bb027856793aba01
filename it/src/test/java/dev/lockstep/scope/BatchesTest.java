package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import dev.lockstep.log.Threads;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
@Tag("long")
@OnBothLogs
class BatchesTest {
  private final Layout layout;
  @AutoClose private final Fleet fleet;

  BatchesTest(Layout layout) {
    this.layout = layout;
    fleet = Shops.on(layout);
  }

  @Test
  void allAreRehearsedBeforeAnyCommitsAndThenEachBatchIsATransaction() {
    Shops.spoil(fleet, 6, 9);
    assertThat(
            Shops.failed(
                fleet.apply(Shops.STRICT, "--tenant-batch", "2").assertAborted("23502", 3)))
        .containsExactly("23502[t_6, t_9]");
    assertThat(Shops.runs(fleet)).isEqualTo("0000000000");

    Shops.mend(fleet, 6, 9);
    Cli saga =
        fleet
            .apply(
                "CREATE INDEX CONCURRENTLY by_runs ON users (runs);\n" + Shops.STRICT,
                "--tenant-batch",
                "2")
            .assertCommitted();
    assertThat(saga.at("/summary")).contains("in 10 tenants");
    assertThat(Shops.runs(fleet)).isEqualTo("1111111111");
    assertThat(
            fleet
                .node(0)
                .query(
                    "SELECT count(*) FROM pg_attribute WHERE attname = 'phone' GROUP BY xmin::text"))
        .containsExactly("2", "2", "2");
    assertThat(fleet.run("drift").exit()).isZero();
  }

  @Test
  void oneThatFailsAfterTheVerdictIsBehindAndItsBatchGoesOn() {
    String script = failingAfterTheRehearsal("'too late'");
    Cli saga = fleet.apply(script, "--tenant-batch", "3");
    assertThat(saga.at("/state") + Shops.failed(saga)).isEqualTo("committed[P0001[t_2]]");
    assertThat(saga.json().path("warnings").toString()).contains("failed after the verdict");
    assertThat(Shops.runs(fleet)).matches("1.11111111");
    Shops.addTenant(fleet, "t_2", "a");
    assertThat(Shops.runs(fleet)).isEqualTo("1111111111");
  }

  @Test
  void aLockedTenantHoldsUpNeitherTheOthersNorASignUp() throws Exception {
    // The rehearsal passes t_1, and the real run waits there for the advisory lock.
    fleet.node(0).byHand("CREATE SEQUENCE public.visits");
    Path script =
        ScriptFiles.of(
            Shops.UP
                + ";\nDO $$ BEGIN IF current_schema = 't_1' THEN IF nextval('public.visits') > 1 THEN PERFORM pg_advisory_xact_lock(7); END IF; END IF; END $$");
    CompletableFuture<Cli> saga;
    Connection holder = fleet.node(0).hold("SELECT pg_advisory_xact_lock(7)");
    try (holder) {
      saga =
          CompletableFuture.supplyAsync(
              () -> fleet.apply(script, "--tenant-batch", "2"),
              body -> Threads.daemon("apply", body).start());
      Wait.untilAsserted(() -> assertThat(Shops.runs(fleet)).isEqualTo("0111111111"));
      if (layout == Layout.SERVER) {
        assertThat(
                Http.json(fleet.server + "/v1/fleets/" + fleet.name + "/version")
                    .path("version")
                    .asInt())
            .isEqualTo(1);
        Shops.addTenant(fleet, "t_new", "a");
        assertThat(Shops.runs(fleet.node(0), "t_new")).isEqualTo("1");
        fleet.stopWorker(0);
        fleet.startWorker(0);
      }
    }
    saga.get().assertCommitted();
    assertThat(Shops.runs(fleet)).isEqualTo("1111111111");
  }

  @Test
  void stepsAndBackfillsGoInBatchesAndLeaveTenantsOut() {
    fleet.node(1).byHand("ALTER TABLE t_7.users ADD CONSTRAINT never CHECK (runs = 0)");
    Cli saga =
        fleet.apply(
            "ALTER TABLE users ADD phone text;\n-- lockstep: batch\nUPDATE users SET runs = runs + 1",
            "--tenant-batch",
            "4",
            "--leave-out-failed",
            "1");
    assertThat(Shops.failed(saga.assertCommitted())).containsExactly("23514[t_7]");
    fleet.node(1).byHand("ALTER TABLE t_7.users DROP CONSTRAINT never");
    Shops.addTenant(fleet, "t_7", "b");
    assertThat(Shops.runs(fleet)).isEqualTo("1111111111");
    fleet.nodes.forEach(node -> assertThat(node.query("TABLE lockstep.backfills")).isEmpty());
  }

  @Test
  void aTenantThatItsBatchHasRefusedWaitsForAPerson() {
    String script = failingAfterTheRehearsal("feature_not_supported");
    assertThat(Shops.failed(fleet.apply(script, "--tenant-batch", "3")))
        .containsExactly("0A000[t_2]");
    assertThat(fleet.apply("SELECT").at("/state")).isEqualTo("committed");
    assertThat(Shops.runs(fleet)).isEqualTo("1011111111");
    Shops.addTenant(fleet, "t_2", "a");
    assertThat(Shops.runs(fleet)).isEqualTo("1111111111");
  }

  /** In t_2. A sequence tells the second run from the first, whatever is rolled back. */
  private String failingAfterTheRehearsal(String error) {
    fleet.node(0).byHand("CREATE SEQUENCE public.visits");
    return Shops.UP
        + ";\nDO $$ BEGIN IF current_schema = 't_2' THEN IF nextval('public.visits') = 2 THEN RAISE "
        + error
        + "; END IF; END IF; END $$";
  }
}
