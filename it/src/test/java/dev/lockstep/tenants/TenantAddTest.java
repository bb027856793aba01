package dev.lockstep.tenants;

import static dev.lockstep.tenants.Tenants.add;
import static dev.lockstep.tenants.Tenants.assertActive;
import static dev.lockstep.tenants.Tenants.assertFailed;
import static dev.lockstep.tenants.Tenants.contents;
import static dev.lockstep.tenants.Tenants.troubled;
import static dev.lockstep.tenants.Tenants.withColumn;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Wait;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tenants that come and go. */
@Tag("postgres")
class TenantAddTest {
  private static final String NEWCOMERS =
      "SELECT nspname FROM pg_namespace WHERE nspname ~ '^(lockstep_|t_new)'";

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aNewTenantAppearsWholeOrNotAtAllWhileSagasCommit(boolean oneProcess) {
    try (Fleet fleet = Tenants.withUsers(oneProcess)) {
      Database node = fleet.node(0);
      fleet.installGate(-1);
      fleet
          .apply("INSERT INTO users (email) VALUES ('seed');\nSELECT gate()", "--id", "gated")
          .assertCommitted();

      node.execute("UPDATE gate SET state = 'fail'");
      assertThat(
              assertFailed(add(fleet, "t_new"), "t_new", "version 2 (gated): planted failure")
                  .at("/error/line"))
          .isEqualTo("2");
      assertThat(node.query(NEWCOMERS)).isEmpty();

      node.execute("UPDATE gate SET state = 'shut'");
      assertThat(fleet.run("tenant", "add", "t_new", "--node", "a", "--timeout", "1ms").exit())
          .isEqualTo(3);
      Wait.until("it is half made", () -> node.isRunning("gate()"));
      fleet.apply("ALTER TABLE users ADD meanwhile int").assertCommitted();
      assertThat(node.query(NEWCOMERS)).singleElement().asString().startsWith("lockstep_new_");
      assertThat(troubled(fleet)).containsExactly("t_new adding");
      assertThat(fleet.run("drift").exit()).isZero();
      if (!oneProcess) {
        fleet.stopWorker(0);
        fleet.startWorker(0);
        fleet.awaitActive();
      }
      String last = "";
      for (int i = 0; i < 12; i++) {
        last = fleet.submit("INSERT INTO users (email) VALUES ('queued " + i + "')");
        fleet.openGate(0, false);
      }
      assertActive(add(fleet, "t_new"));
      fleet.await(last).assertCommitted();
      // A try that is rolled back has drawn from the sequence.
      String rows = "SELECT replace(email, 'T', '') FROM T.users ORDER BY id";
      assertThat(node.query(rows.replace("T.", "t_new.").replace("'T'", "'t_new'")))
          .hasSize(14)
          .isEqualTo(node.query(rows.replace("T.", "t_1.").replace("'T'", "'t_1'")));
      assertThat(node.query(NEWCOMERS)).containsExactly("t_new");
      assertThat(fleet.run("drift").at("/tenants/groups/0/count")).isEqualTo("5");
      assertThat(fleet.run("replay", "--all").exit()).isZero();
    }
  }

  @Test
  void aFleetCanBeginWithoutAnyTenantButNotMakeOneWhoseBeginningItLacks() {
    try (Fleet fleet = Fleet.on(0);
        Fleet filled = Fleet.on(2)) {
      fleet.declareTenants("t_*");
      assertActive(add(fleet, "t_1"));
      fleet
          .apply(
              "CREATE TYPE mood AS ENUM ('ok'); COMMIT; DO $$ BEGIN CREATE TABLE users (age int); COMMIT; END $$",
              "--steps")
          .assertCommitted();
      assertActive(add(fleet, "t_2"));
      fleet.apply("ALTER TABLE users ADD email text").assertCommitted();
      assertThat(withColumn(fleet, "email")).containsExactly("t_1", "t_2");

      filled
          .node(0)
          .byHand(
              "CREATE SCHEMA t_1 CREATE TABLE users ()", "CREATE SCHEMA t_2 CREATE TABLE users ()");
      filled.declareTenants("t_*");
      filled.apply("CREATE TABLE audit ()").assertCommitted();
      assertFailed(add(filled, "t_3"), "t_3", "the log cannot make a whole tenant");
    }
  }

  @Test
  void anAutocommitStepReachesATenantThatComesMeanwhileAndNoneThatGoes() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      Database node = fleet.node(0);
      fleet.installGate(0);
      String id =
          fleet.submit(
              "DO $$ BEGIN PERFORM gate(); INSERT INTO users (email) VALUES ('step'); COMMIT; END $$",
              "--steps");
      Wait.until("it is in the first tenant", () -> node.isRunning("gate()"));
      assertActive(add(fleet, "t_new"));
      assertThat(fleet.run("tenant", "remove", "t_2").exit()).isZero();
      fleet.openGate(0, false);
      fleet.await(id).assertCommitted();
      assertThat(
              Stream.of("t_1", "t_2", "t_new")
                  .flatMap(
                      tenant ->
                          node
                              .query(
                                  "SELECT count(*) FROM " + tenant + ".users WHERE email = 'step'")
                              .stream()))
          .containsExactly("1", "0", "1");
      assertThat(troubled(fleet)).containsExactly("t_2 removed");
    }
  }

  @Test
  void aSchemaThatTheApplicationMadeIsCaughtUpOrReported() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      Database node = fleet.node(0);
      node.byHand(
          "CREATE SCHEMA t_empty",
          "CREATE SCHEMA t_made",
          "SET search_path = t_made",
          Tenants.USERS);
      assertThat(fleet.apply("SELECT 1", "--require-all").assertAborted().at("/error/tenant"))
          .isEqualTo("t_empty");

      Cli saga = fleet.apply("ALTER TABLE users ADD age int").assertCommitted();
      assertThat(saga.at("/warnings/0"))
          .contains(
              "node a left out 2 tenants: t_empty (new, and is caught up next), t_made (unknown)");
      Wait.untilAsserted(() -> assertThat(troubled(fleet)).containsExactly("t_made unknown"));
      assertThat(contents(node, "t_empty")).isEqualTo(contents(node, "t_1"));
      Wait.untilAsserted(
          () ->
              assertThat(Http.call(fleet.server + "/metrics", null).body())
                  .contains(
                      "lockstep_tenants_left_out{fleet=\"" + fleet.name + "\",node=\"a\"} 1"));
      assertThat(fleet.text("nodes").out()).contains("3 tenants, and 1 left out");
      assertThat(fleet.text("doctor").out())
          .contains("sagas leave out t_made", fleet.name + " t_made --on a --adopt");
      assertThat(fleet.text("drift").out())
          .contains(
              "column <tenant>.users.age: missing in tenant t_made on a",
              "Left out of sagas: tenant t_made on a");

      assertFailed(add(fleet, "t_made"), "t_made", "does not know its version");
      assertFailed(add(fleet, "t_made", "--adopt"), "t_made", "column <tenant>.users.age");
      assertFailed(
          add(fleet, "t_made", "--adopt", "--at", "9"), "t_made", "above the node's version");
      assertFailed(add(fleet, "t_none", "--adopt"), "t_none", "no such schema");
      assertThat(troubled(fleet)).containsExactly("t_made unknown");
      assertActive(fleet.run("tenant", "add", "--all", "--node", "a", "--adopt", "--at", "1"));
      assertThat(contents(node, "t_made")).isEqualTo(contents(node, "t_1"));

      add(fleet, "public").assertStopped(2, "no tenant's name under the fleet's pattern t_*");
      add(fleet, "t_" + "x".repeat(62)).assertStopped(2, "1 to 63 bytes");
      fleet.run("tenant", "add", "t_x", "--node", "z").assertStopped(2, "has no node z");
    }
  }

  @Test
  @Tag("superuser")
  void nothingRunsForASchemaThatTheRoleCannotUse() {
    try (Fleet fleet = new Fleet(List.of(Database.create(Cluster.server(0))))) {
      Database node = fleet.node(0);
      String role = Cluster.name("plain");
      node.execute(
          "CREATE ROLE "
              + role
              + " LOGIN; ALTER DATABASE "
              + node.name()
              + " OWNER TO "
              + role
              + "; CREATE SCHEMA t_1 AUTHORIZATION "
              + role);
      fleet.declareTenants("t_*");
      fleet.startWorker(0, node.urlAs(role));
      fleet.apply("CREATE TYPE mood AS ENUM ('ok')").assertCommitted();
      node.execute("CREATE SCHEMA t_2");
      assertThat(fleet.apply("SELECT 1").assertCommitted().at("/warnings/0")).contains("t_2 (new)");
      assertFailed(add(fleet, "t_2"), "t_2", "lacks USAGE");
      node.execute("ALTER SCHEMA t_1 OWNER TO postgres");
      assertThat(fleet.apply("CREATE TYPE other AS ENUM ('ok')").assertAborted().at("/error/hint"))
          .contains("lacks USAGE");
      assertThat(node.query("SELECT typnamespace::regnamespace FROM pg_type WHERE typtype = 'e'"))
          .containsExactly("t_1");
    }
  }

  @Test
  void aRestoredTenantIsNoticedAndARestoredDatabaseIsNot() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      Database node = fleet.node(0);
      Path dump = node.dumpSchema("t_2");
      fleet.apply("UPDATE users SET email = email || '!'").assertCommitted();
      // The schema keeps its OID, and only its rows show that it is older.
      node.byHand("DROP TABLE t_2.users");
      node.psql(dump, "-v", "ON_ERROR_STOP=0");
      assertThat(fleet.apply("ALTER TABLE users ADD age int").assertCommitted().at("/warnings/0"))
          .contains("t_2 (unknown)");
      assertActive(add(fleet, "t_2", "--adopt", "--at", "1"));
      assertThat(contents(node, "t_2")).isEqualTo(contents(node, "t_1"));

      Database copy = Database.create(Cluster.server(1));
      fleet.stopWorker(0);
      node.dumpInto(copy, true);
      fleet.nodes.set(0, copy);
      fleet.startWorker(0);
      assertThat(
              fleet
                  .apply("ALTER TABLE users ADD moved int")
                  .assertCommitted()
                  .json()
                  .path("warnings"))
          .isEmpty();
      assertThat(withColumn(fleet, "moved")).hasSize(4);

      fleet.apply("CREATE TABLE second ()").assertCommitted();
      copy.byHand("DROP TABLE t_2.second");
      assertThat(fleet.apply("SELECT 1").assertAborted().at("/error/hint"))
          .contains("Some of its tables were dropped or replaced");

      copy.byHand("DROP SCHEMA t_2 CASCADE");
      assertThat(fleet.apply("SELECT 1").assertCommitted().at("/warnings/0"))
          .contains("no longer has 1 tenant: t_2");
      assertThat(fleet.apply("SELECT 1").assertCommitted().json().path("warnings")).isEmpty();
      assertThat(troubled(fleet)).containsExactly("t_2 missing");
    }
  }

  @Test
  void aRemovedTenantAndAPausedNodeCatchUp() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      assertThat(fleet.run("tenant", "remove", Tenants.ODD).at("/node")).isEqualTo("b");
      assertThat(fleet.run("tenant", "remove", "t_2").at("/state")).isEqualTo("removed");
      fleet.run("tenant", "remove", "t_none").assertStopped(2, "there is no tenant t_none");
      fleet.alter("pause", "b");
      fleet.apply("ALTER TABLE users ADD age int").assertCommitted();
      fleet.run("tenant", "add", "t_x", "--node", "b").assertStopped(2, "node b is paused");
      fleet.alter("resume", "b", "--wait");
      assertThat(withColumn(fleet, "age")).containsExactly("t_1", "t_3");
      assertThat(withColumn(fleet, "email")).hasSize(4);
      assertThat(fleet.run("drift").exit()).isZero();

      assertFailed(add(fleet, "t_2", "--adopt"), "t_2", "the ledger knows that it is at version 1");
      add(fleet, "t_1", "--adopt", "--at", "1").assertStopped(2, "remove it first");
      assertActive(add(fleet, "t_2"));
      Database third = Database.create(Cluster.server(1));
      third.byHand("CREATE SCHEMA t_9", "CREATE SCHEMA other");
      fleet.add(third);
      fleet.awaitActive();
      assertThat(withColumn(fleet, "age")).containsExactly("t_1", "t_2", "t_3", "t_9");
    }
  }
}
