package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What other sessions and roles can do to a copy, and what its swap does to them. */
@Tag("postgres")
class AroundTheSwapTest {
  private static final String WIDEN = "ALTER TABLE u ALTER n TYPE bigint;";

  @AutoClose private final Fleet fleet = Fleet.on(0);
  private final Database node = fleet.node(0);

  AroundTheSwapTest() {
    node.byHand(
        "CREATE TABLE u (id int PRIMARY KEY, n int, m int DEFAULT 1)",
        "INSERT INTO u VALUES (1, 1)");
  }

  @Test
  void aWriteThatHasWaitedForTheOldTableIsNotLostInSilence() throws SQLException {
    node.byHand("CREATE FUNCTION wipe() RETURNS void BEGIN ATOMIC DELETE FROM u; END");
    String id;
    CompletableFuture<Void> call;
    try (Connection gate = node.connect()) {
      Database.execute(gate, "SELECT pg_advisory_lock(7)");
      id =
          fleet.submit(
              Shop.BIG + "DROP FUNCTION wipe;" + WIDEN + "SELECT pg_advisory_xact_lock(7)",
              "--online",
              "--lock-timeout=1m");
      awaitWaiter("locktype = 'advisory' AND objid = 7");
      call = CompletableFuture.runAsync(() -> node.execute("SELECT wipe()"));
      awaitWaiter("relation = 'u'::regclass");
    }
    fleet.await(id).assertCommitted();
    assertThatThrownBy(call::join).hasMessageContaining("table u was replaced while");
  }

  @Test
  void aFunctionWithAnArrayOfTheRowsGoesOnWorkingInAnOpenSession() throws SQLException {
    node.byHand(
        "CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS 'DECLARE rows public.U []; BEGIN SELECT array_agg(u) INTO rows FROM u; RETURN rows[1].id; END'");
    try (Connection application = node.connect()) {
      Database.execute(application, "SELECT f()");
      fleet.apply(Shop.BIG + WIDEN, "--online").assertCommitted();
      Database.execute(application, "INSERT INTO u VALUES (f() + 1)");
    }
    assertThat(node.query("SELECT id FROM u ORDER BY 1")).containsExactly("1", "2");
  }

  @Test
  void aDefaultThatChangesWhileItIsHeldIsTheOneThatAnUpdateSets() {
    String id = Shop.hold(fleet, "UPDATE u SET m = DEFAULT");
    node.byHand("ALTER TABLE u ALTER m SET DEFAULT 2");
    Shop.approve(fleet, id).assertCommitted();
    assertThat(node.query("SELECT m FROM u")).containsExactly("2");
  }

  @Test
  void aNewColumnGetsNoDefaultThatItsFunctionNoLongerGives() {
    node.byHand(
        "CREATE TABLE rates AS SELECT 1 AS rate",
        "CREATE FUNCTION rate() RETURNS int STABLE RETURN (TABLE rates)");
    String id =
        Shop.hold(fleet, WIDEN + "ALTER TABLE u ADD r int DEFAULT rate(); CREATE INDEX ON u (r)");
    node.byHand("UPDATE rates SET rate = 2");
    assertThat(Shop.approve(fleet, id).assertAborted().at("/error/message"))
        .contains("now has another value");
  }

  @Test
  void aCopyThatBecomesAPartitionSharesItsParentsForeignKey() {
    String given =
        "CREATE TABLE r (id int PRIMARY KEY); INSERT INTO r VALUES (1); ALTER TABLE u ADD FOREIGN KEY (m) REFERENCES r;"
            + "CREATE TABLE p (id int, n bigint, m int REFERENCES r) PARTITION BY LIST (id)";
    String script =
        WIDEN
            + "\n-- lockstep: allow scan-under-lock\nALTER TABLE p ATTACH PARTITION u FOR VALUES IN (1)";
    Database oracle = Database.oracle();
    node.psql(ScriptFiles.of(given));
    node.dumpInto(oracle, false);
    fleet.apply(Shop.BIG + script, "--online").assertCommitted();
    Shop.psql(oracle, script);
    Shop.assertSame(node, oracle, "public");
  }

  @Test
  void anotherRoleCanNeitherReplayALogNorHaveItsCodeRunAsOne() {
    String other = Cluster.name("other");
    node.execute(
        "CREATE ROLE "
            + other
            + " ROLE "
            + Cluster.ROLE
            + "; GRANT CREATE ON DATABASE "
            + node.name()
            + " TO "
            + other);
    String id = Shop.hold(fleet, WIDEN);
    String workshop = Shop.workshop(node);
    String log = Shop.log(node, "u");
    assertThat(
            node.query(
                "SELECT has_function_privilege('"
                    + other
                    + "', '"
                    + workshop
                    + ".catch_up(bigint)', 'EXECUTE')"))
        .containsExactly("f");
    String fake = workshop.replaceFirst("x\\w+$", "x0");
    node.execute(
        """
        SET ROLE %s; CREATE SCHEMA %s; SET search_path = %2$s; CREATE SEQUENCE calls; CREATE DOMAIN vouched AS boolean;
        CREATE TABLE turn (); CREATE VIEW state AS SELECT nextval('calls') > 0 AS built;
        CREATE FUNCTION catch_up(bigint) RETURNS bigint SECURITY DEFINER RETURN 0"""
            .formatted(other, fake));
    for (int replays = 0; replays < 3; replays++) {
      node.execute("UPDATE u SET n = n + 1");
      Wait.until("the log is replayed", () -> node.query("TABLE " + log).isEmpty());
    }
    assertThat(node.query("SELECT is_called FROM " + fake + ".calls")).containsExactly("f");
    node.execute("DROP SCHEMA " + fake + " CASCADE");
    Shop.approve(fleet, id).assertCommitted();
  }

  @Test
  void theLogOfAScriptThatSetsItsRoleIsReplayedToo() {
    String owner = Cluster.name("owner");
    node.execute(
        "CREATE ROLE %s ROLE %s; GRANT CREATE ON DATABASE %s TO %1$s; GRANT CREATE ON SCHEMA public TO %1$s; ALTER TABLE u OWNER TO %1$s"
            .formatted(owner, Cluster.ROLE, node.name()));
    String id = Shop.hold(fleet, "SET ROLE " + owner + ";" + WIDEN);
    node.execute("UPDATE u SET n = 2");
    Wait.until("the log is replayed", () -> node.query("TABLE " + Shop.log(node, "u")).isEmpty());
    Shop.approve(fleet, id).assertCommitted();
    assertThat(node.query("SELECT n || tableowner FROM u, pg_tables WHERE tablename = 'u'"))
        .containsExactly(2 + owner);
  }

  private void awaitWaiter(String lock) {
    Wait.until(
        "a session waits",
        () ->
            !node.query(
                    "SELECT 1 FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND NOT granted AND "
                        + lock)
                .isEmpty());
  }

  @ParameterizedTest
  @ValueSource(strings = {"REPEATABLE READ", "SERIALIZABLE"})
  void aSnapshotThatLacksTheLastWritesFailsAndTheNextTryIsRight(String level) throws SQLException {
    String id = Shop.hold(fleet, WIDEN);
    String begin = "BEGIN ISOLATION LEVEL " + level + "; SELECT 1";
    try (Connection writer = node.connect();
        Connection reader = node.connect();
        Connection upToDate = node.connect()) {
      Connection noReplay = node.hold("LOCK " + Shop.workshop(node) + ".turn");
      try (noReplay) {
        node.execute("INSERT INTO u VALUES (2, 1)");
        Database.execute(writer, begin);
        Database.execute(reader, begin);
      }
      Wait.until("the log is replayed", () -> node.query("TABLE " + Shop.log(node, "u")).isEmpty());
      Database.execute(upToDate, begin);
      fleet.run("approve", id);
      Wait.until("it has committed", () -> !node.ledger().isEmpty());

      String update = "UPDATE u SET n = n + 1 WHERE id = 2";
      assertStale(writer, update);
      assertStale(reader, "SELECT count(*) FROM u");
      Database.execute(upToDate, update + "; COMMIT");
      Database.execute(writer, begin + ";" + update + "; COMMIT");
    }
    fleet.await(id).assertCommitted();
    assertThat(node.query("SELECT n FROM u WHERE id = 2")).containsExactly("3");
  }

  @Test
  void theCheckOfSnapshotsStaysForAsLongAsAnOldOneAndHindersNoLaterCopy() throws SQLException {
    node.byHand(
        "CREATE TABLE p (id int PRIMARY KEY, n int) PARTITION BY HASH (id)",
        "CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0)");
    String id = Shop.hold(fleet, "ALTER TABLE p ALTER n TYPE bigint");
    String later;
    try (Connection old = node.holdSnapshot()) {
      node.execute("INSERT INTO p VALUES (1, 1)");
      assertThat(Shop.approve(fleet, id).assertCommitted().out())
          .contains("holder", "snapshot from before the swap");
      later = fleet.submit(Shop.BIG + "ALTER TABLE p ALTER n TYPE numeric", "--online");
      fleet.awaitStatus(later, "/nodes/0/build/phase", "whose snapshot is older");
      assertStale(old, "TABLE p");
    }
    fleet.await(later).assertCommitted();
    Wait.until("the check is gone", () -> node.query("TABLE pg_statistic_ext").isEmpty());
  }

  private static void assertStale(Connection application, String sql) throws SQLException {
    assertThatThrownBy(() -> Database.execute(application, sql))
        .isInstanceOfSatisfying(
            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"))
        .hasMessageContaining("snapshot is older than an online change");
    Database.execute(application, "ROLLBACK");
  }
}
