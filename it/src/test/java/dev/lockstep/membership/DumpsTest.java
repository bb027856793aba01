package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Needs;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Dumps that are loaded into nodes, and ledgers that are edited or out of reach. */
@Tag("postgres")
@Tag("long")
class DumpsTest {
  private static final String DOUBLING = "UPDATE account SET amount = amount * 2";

  @AutoClose private final Fleet fleet = Fleet.on(0);
  private final Database late = Database.create(Cluster.server(1));

  @ParameterizedTest
  @CsvSource({"false, false", "false, true", "true, false"})
  void aDumpInAStuckNodeIsAdoptedAndNothingIsReplayedOverIt(
      boolean gotSomeWay, boolean withLedger) {
    fleet.node(0).byHand("CREATE TABLE account AS SELECT 50 AS amount");
    Path files =
        Folders.of(
            "V1__base.sql | CREATE TABLE account ()\nV3__double.sql | "
                + DOUBLING
                + (gotSomeWay ? "\nV2__first.sql | SELECT 1" : ""));
    assertThat(fleet.run("migrate", files.toString(), "--baseline", "1").exit()).isZero();
    fleet.add(late);
    fleet.awaitNode("b", "reason", "does not exist");

    if (withLedger) {
      late.byHand("DROP SCHEMA lockstep CASCADE");
    }
    fleet.node(0).dumpInto(late, withLedger);
    fleet.awaitNode("b", "reason", "--adopt");
    fleet.alter("add", "b", "--adopt", "--wait");

    Folders.add(files, "V4__more.sql | INSERT INTO account VALUES (1)");
    assertThat(fleet.run("migrate", files.toString()).exit()).isZero();
    assertThat(fleet.nodes)
        .allSatisfy(node -> assertThat(node.query("TABLE account")).containsExactly("100", "1"));
    assertThat(late.query("SELECT name FROM lockstep.recorded_migrations WHERE node = 'b'"))
        .contains("V1__base.sql");
  }

  @Test
  void aPausedNodeWhoseTablesADumpHasReplacedIsAdoptedOnlyAsItIs() {
    fleet.add(late);
    fleet.awaitActive();
    fleet.apply("CREATE TABLE account AS SELECT 50 AS amount", "--id", "first").assertCommitted();
    fleet.alter("pause", "b");
    fleet.apply(DOUBLING).assertCommitted();
    late.byHand("DROP TABLE account");
    fleet.node(0).dumpInto(late, false);

    assertThat(fleet.run("node", "resume", "b", "--adopt", "--wait").at("/error/message"))
        .contains("--as-is");
    fleet.alter("resume", "b", "--adopt", "--as-is", "--wait");
    assertThat(late.query("TABLE account")).containsExactly("100");
    assertThat(late.ledger()).as("the row that was set aside").contains("first");
  }

  @Test
  void anEmptyNodeIsNoMemberOfAFleetThatOnlyHasABaseline() {
    fleet.node(0).byHand("CREATE TABLE account ()");
    fleet.run(
        "migrate",
        Folders.of("V1__base.sql | CREATE TABLE account ()").toString(),
        "--baseline",
        "1");
    fleet.add(late);
    fleet.awaitNode("b", "reason", "its schema differs");
  }

  @Test
  void aCopyLosesTheStagedIndexOfItsOriginal() {
    Needs.program("pg_dump");
    fleet.apply("CREATE TABLE t (a int)").assertCommitted();
    String id = fleet.submit("CREATE UNIQUE INDEX CONCURRENTLY ON t (a)", "--hold");
    fleet.awaitStatus(id, "/state", "held");
    fleet.node(0).dumpInto(late, true);
    fleet.run("cancel", id);
    fleet.add(late, "--adopt");
    fleet.awaitActive();
    assertThat(late.indexes()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void noScriptRunsIntoAGapInTheLedger(boolean atTheNextVersion) {
    Stream.of("CREATE TABLE t ()", "SELECT 2", "SELECT 3")
        .forEach(sql -> fleet.apply(sql).assertCommitted());
    if (atTheNextVersion) {
      fleet
          .node(0)
          .execute(
              "INSERT INTO lockstep.applied SELECT node, 5, fleet_id, 'later', false FROM lockstep.applied WHERE version = 3");
    } else {
      fleet.stopWorker(0);
      fleet.node(0).execute("DELETE FROM lockstep.applied WHERE version = 2");
      fleet.startWorker(0);
    }
    assertThat(fleet.apply("DROP TABLE t").assertAborted().at("/error/message"))
        .contains(atTheNextVersion ? "at version 5" : "lacks version 2");
    assertThat(fleet.node(0).has("t")).isTrue();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"REVOKE CONNECT ON DATABASE NAME FROM PUBLIC", "SELECT 'its schema is private'"})
  @Tag("superuser")
  void aCatchUpStopsAtAServerWideVersionWhileANeighboursLedgerCannotBeRead(String locking) {
    String app = Cluster.name("app");
    String tenant = Cluster.name("tenant");
    Database neighbour = fleet.node(0);
    neighbour.execute("CREATE ROLE " + app + " LOGIN; CREATE ROLE " + tenant + " LOGIN CREATEROLE");
    fleet.apply("ALTER ROLE " + app + " NOLOGIN").assertCommitted();
    fleet.apply("ALTER ROLE " + app + " LOGIN").assertCommitted();
    fleet.alter("pause", "a");
    fleet.stopWorker(0);
    neighbour.execute(locking.replace("NAME", neighbour.name()));
    Database joining = Database.create(Cluster.server(0));
    joining.execute("ALTER DATABASE " + joining.name() + " OWNER TO " + tenant);
    String role = "SELECT xmin || ' ' || rolcanlogin FROM pg_authid WHERE rolname = '" + app + "'";
    List<String> before = neighbour.query(role);

    fleet.nodes.add(joining);
    fleet.alter("add", "b");
    fleet.startWorker(1, joining.urlAs(tenant));
    fleet.awaitNode("b", "reason", "cannot tell whether another node here has run it");
    assertThat(joining.ledger()).isEmpty();

    neighbour.execute(
        "GRANT CONNECT ON DATABASE "
            + neighbour.name()
            + " TO "
            + tenant
            + "; GRANT USAGE ON SCHEMA lockstep TO "
            + tenant
            + "; GRANT SELECT ON lockstep.applied TO "
            + tenant);
    fleet.alter("resume", "b");
    fleet.awaitNode("b", "version", "2");
    assertThat(neighbour.query(role)).isEqualTo(before);
  }
}
