package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Statements of real histories that PostgreSQL does not take in one transaction. */
@Tag("postgres")
class OutsideTransactionTest {
  private static final Path CASES = Path.of("src/test/resources/cases/tools");
  private static final String BATCHES =
      "DO $$ BEGIN FOR i IN 1..3 LOOP INSERT INTO log VALUES (i); COMMIT; PERFORM gate(); END LOOP; END $$";

  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @Test
  void aBlockThatCommitsIsAnAutocommitStepAlsoForALateNode() {
    Cli migrated = fleet.text("migrate", CASES.resolve("batch-commit").toString());
    assertThat(migrated.exit()).as(migrated.toString()).isZero();
    assertThat(migrated.out() + migrated.err()).contains("not atomic");
    fleet.add(Database.create(Cluster.server(1)));
    fleet.awaitActive();
    assertThat(fleet.nodes)
        .allSatisfy(
            node ->
                assertThat(node.query("SELECT count(*) FROM t WHERE v = id"))
                    .containsExactly("30"));
  }

  @Test
  void anAutocommitStepIsAskedForRunsOnceWhenPassedAndIsHonestWhenItFails() {
    fleet.installGate(1);
    fleet.apply("CREATE TABLE log (a int)").assertCommitted();
    fleet.apply(BATCHES).assertStopped(2, "autocommit step");
    fleet.apply(BATCHES, "--steps", "--hold").assertStopped(2, "cannot be held");
    fleet.apply(BATCHES, "--steps", "--dry-run").assertStopped(2, "cannot be rehearsed");

    String id = fleet.submit(BATCHES, "--steps");
    fleet.awaitStatus(id, "/nodes/0/state", "ready");
    fleet.apply("CREATE TABLE other ()", "--urgent").assertCommitted();
    fleet.openGate(1, false);
    fleet.await(id).assertCommitted();
    assertThat(fleet.nodes)
        .allSatisfy(node -> assertThat(node.query("TABLE log")).containsExactly("1", "2", "3"));

    fleet.openGate(1, true);
    assertThat(fleet.apply(BATCHES, "--steps").assertAborted().at("/summary"))
        .contains("each node keeps what it had done")
        .doesNotContain("Nothing");
    assertThat(fleet.node(1).query("TABLE log")).hasSize(4);
  }

  @Test
  void anAutocommitStepThatMakesWayForAnUrgentSagaRunsAgain() {
    fleet.installGate(1);
    fleet.apply("CREATE TABLE log (a int)").assertCommitted();
    String id =
        fleet.submit(
            "DO $$ BEGIN INSERT INTO log VALUES (1); PERFORM gate(); COMMIT; END $$", "--steps");
    Wait.until("it holds the table", () -> fleet.node(1).isRunning("PERFORM gate"));
    fleet.apply("ALTER TABLE log ADD b int", "--urgent").assertCommitted();
    fleet.openGate(1, false);
    fleet.await(id).assertCommitted();
    assertThat(fleet.node(1).query("SELECT a FROM log")).containsExactly("1");
  }

  @Test
  void deferredTriggersFireWherePsqlWouldHaveCommitted() {
    assertThat(fleet.run("migrate", CASES.resolve("pending-triggers").toString()).exit()).isZero();
    assertThat(fleet.nodes)
        .allSatisfy(
            node ->
                assertThat(
                        node.query(
                            "SELECT p || ' ' || attnotnull FROM k, pg_attribute WHERE attrelid = 'k'::regclass AND attname = 'p'"))
                    .containsExactly("2 true"));
    assertThat(
            fleet
                .apply("UPDATE k SET p = 1; ALTER TABLE k ADD x int")
                .assertAborted("55006", 1)
                .at("/error/hint"))
        .contains("SET CONSTRAINTS");
  }

  @Test
  void aPartitionedTableIsIndexedAndReindexedByWayOfItsLeaves() throws IOException {
    Database oracle = Database.oracle();
    String script = Files.readString(CASES.resolve("reindex-partitioned.sql"));
    assertThat(fleet.apply(script).assertCommitted().json().path("warnings")).isEmpty();
    for (String reindex :
        List.of(
            "REINDEX TABLE ev",
            "REINDEX INDEX CONCURRENTLY ev_id_idx",
            "REINDEX TABLE CONCURRENTLY ev")) {
      String file = "SELECT pg_relation_filenode('ev1_id_idx')";
      List<String> before = fleet.node(0).query(file);
      assertThat(fleet.apply(reindex).assertCommitted().json().path("warnings")).isEmpty();
      assertThat(fleet.node(0).query(file)).as(reindex).isNotEqualTo(before);
    }
    String name = "a_partition_whose_name_is_so_long_that_its_index_loses_the_end_";
    String more =
        "CREATE TABLE "
            + name.substring(1)
            + "2 PARTITION OF ev FOR VALUES FROM (5) TO (9); CREATE TABLE "
            + name.substring(1)
            + "1 PARTITION OF ev FOR VALUES FROM (1) TO (5);";
    String index = "CREATE UNIQUE INDEX CONCURRENTLY ON ev (id DESC);";
    String held = fleet.submit(index, "--hold");
    fleet.awaitStatus(held, "/state", "held");
    // These partitions come after the leaves' indexes were built.
    fleet.apply(more, "--urgent").assertCommitted();
    Shop.approve(fleet, held).assertCommitted();
    Shop.psql(oracle, script + more + index.replace("CONCURRENTLY", ""));
    fleet.assertEquals(oracle);
  }
}
