package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Pausing, removing and adopting nodes. */
class RosterTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @BeforeEach
  void createTable() {
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
  }

  @Test
  void pausingADeadNodeLetsTheWaitingSagaCommit() {
    fleet.stopWorker(1);
    String id = fleet.submit("ALTER TABLE t ADD b int");
    fleet.awaitStatus(id, "/lastFailure/message", "down");
    fleet.alter("pause", "b");
    Cli saga = fleet.await(id).assertCommitted();
    assertThat(saga.ofNodes("state")).containsExactly("committed", "left");
    assertThat(saga.at("/warnings/0")).contains("node b");
    assertThat(fleet.node(1).columns("t")).containsExactly("a");
    fleet.startWorker(1);
    assertThat(fleet.alter("resume", "b", "--wait").at("/state")).isEqualTo("active");
    fleet.assertAlike();
  }

  @Test
  void removingANodeEndsItsOpenRoundAndDropsWhatItStaged() {
    fleet.installGate(1);
    String id = fleet.submit("CREATE INDEX CONCURRENTLY i ON t (a); SELECT gate()");
    Wait.until("b is in the gate", () -> fleet.node(1).isRunning("gate()"));
    fleet.alter("remove", "b");
    fleet.await(id).assertCommitted();
    fleet.awaitNodes("active");
    assertThat(fleet.nodes).extracting(Database::indexes).containsExactly(List.of("i"), List.of());
    assertThat(fleet.apply("SELECT 1").assertCommitted().json().path("warnings")).isEmpty();
    fleet.run("node", "resume", "b").assertStopped(2, "no node b");
  }

  @Test
  void aRemovedNodeThatIsGoneOwesItsCleanupUntilItIsForgotten() {
    fleet.installGate(0);
    String id = fleet.submit("SELECT gate()");
    fleet.awaitStatus(id, "/nodes/1/state", "prepared");
    fleet.stopWorker(1);
    fleet.alter("remove", "b");
    fleet.openGate(0, false);
    fleet.await(id).assertCommitted();
    assertThat(fleet.nodeReport("b").path("owedCleanup").toString()).contains(id);
    fleet.alter("remove", "b", "--forget");
    fleet.awaitNodes("active");
  }

  @Test
  void aSchemaWithoutALedgerIsAdoptedOnlyOnRequestAndIfItMatches() {
    Database copy = Database.create(Cluster.server(1));
    fleet.node(0).dumpInto(copy, false);
    copy.byHand("CREATE TABLE local_notes ()");
    fleet.add(copy);
    fleet.awaitNodes("active", "active", "diverged");
    assertThat(fleet.nodeReport("c").path("reason").asText()).contains("no ledger");
    assertThat(fleet.nodeReport("c").path("next").asText())
        .endsWith("--fleet " + fleet.name + " c --adopt");
    fleet.apply("ALTER TABLE t ADD b int").assertCommitted();

    Cli refused = fleet.run("node", "add", "c", "--adopt", "--wait", "--ignore", "local_*");
    assertThat(refused.exit() + refused.at("/error/message")).startsWith("1its schema differs");
    assertThat(fleet.text("drift").out()).contains("column public.t.b: missing on node c");
    assertThat(copy.ledger()).isEmpty();
    assertThat(copy.columns("t")).containsExactly("a");

    copy.byHand("ALTER TABLE t ADD b int");
    fleet.alter("resume", "c", "--wait");
    fleet.apply("ALTER TABLE t ADD c int").assertCommitted();
    assertThat(copy.columns("t")).containsExactly("a", "b", "c");
    assertThat(copy.query("SELECT version FROM lockstep.applied ORDER BY 1"))
        .containsExactly("1", "2", "3");
  }

  @Test
  void anAdoptedCopyOfAMemberCatchesUpFromThatMembersLedger() {
    Database copy = Database.create(Cluster.server(1));
    fleet.node(0).dumpInto(copy, true);
    fleet.apply("ALTER TABLE t ADD b int").assertCommitted();
    fleet.add(copy, "--adopt");
    fleet.awaitActive();
    fleet.assertEquals(fleet.node(0));
    // A row of the original would make a copy back to it run the later versions again.
    assertThat(copy.query("SELECT DISTINCT node FROM lockstep.applied")).containsExactly("c");
  }

  @Test
  void aResumedNodeThatWasEditedByHandStaysOut() {
    fleet.alter("pause", "b");
    fleet.node(1).byHand("ALTER TABLE t ALTER a SET DEFAULT 1");
    assertThat(fleet.run("node", "resume", "b", "--wait").at("/reason")).contains("differs");
    assertThat(fleet.apply("CREATE TABLE u ()").assertCommitted().ofNodes("name"))
        .containsExactly("a");
  }

  @Test
  void aNewcomerDoesNotTakeOverWhileTheMembersArePaused() {
    fleet.alter("pause", "a");
    fleet.alter("pause", "b");
    fleet.add(Database.create(Cluster.server(1)));
    fleet.awaitNode("c", "reason", "no member to compare");
    fleet.alter("resume", "a", "--wait");
    fleet.awaitNodes("active", "paused", "active");
  }

  @Test
  void aLedgerOfAnotherHistoryIsNotCaughtUp() {
    fleet.alter("pause", "b");
    fleet.apply("CREATE TABLE u ()").assertCommitted();
    fleet.node(1).execute("UPDATE lockstep.applied SET saga = 'unheard-of'");
    Cli diverged = fleet.run("node", "resume", "b", "--wait");
    assertThat(diverged.exit() + diverged.at("/state")).isEqualTo("1diverged");
    assertThat(fleet.node(1).has("u")).isFalse();
  }

  @Test
  void theServerHostsANodeThatIsAddedWithItsUrl() {
    Database late = Database.create(Cluster.server(1));
    String url = late.url().replace("@", ":s3cret-word@");
    assertThat(fleet.alter("add", "c=" + url, "--wait").out())
        .contains("active")
        .doesNotContain("s3cret");
    assertThat(late.has("t")).isTrue();
    fleet.alter("add", "c=" + url);
    fleet.run("node", "add", "d=" + url).assertStopped(2, "same database");
    fleet.run("node", "add", "a=" + url).assertStopped(2, "pause it first");
    fleet.run("node", "add", "d=" + url + "x?socketFactory=a.B").assertStopped(2, "Java class");
    assertThat(
            fleet
                .run("node", "add", "d=mysql://u:s3cret@h/d")
                .assertStopped(2, "must look like")
                .toString())
        .doesNotContain("s3cret");
    fleet.run("node", "pause", "d").assertStopped(2, "no node d");
    fleet.alter("remove", "c");
    Wait.untilAsserted(
        () ->
            assertThat(
                    late.query(
                        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep'"))
                .isEmpty());
  }
}
