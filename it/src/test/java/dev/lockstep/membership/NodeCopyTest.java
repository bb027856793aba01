package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Wait;
import dev.lockstep.session.Fence;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
@Tag("long")
class NodeCopyTest {
  private static final String SCHEMA =
      """
      CREATE TYPE mood AS ENUM ('fine'); CREATE TABLE "Plan" (id serial PRIMARY KEY, name text, m mood) PARTITION BY RANGE (id);
      CREATE TABLE plan_low PARTITION OF "Plan" FOR VALUES FROM (0) TO (100); INSERT INTO "Plan" (name) VALUES ('a seed row'), (E'two\\n\\\\.');
      CREATE TABLE customer (id int PRIMARY KEY, plan int REFERENCES "Plan"); INSERT INTO customer VALUES (1, 1);
      CREATE VIEW named AS SELECT name FROM "Plan"; GRANT SELECT ON named TO PUBLIC; CREATE TABLE log (n int)
      """;

  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  /**
   * On a shared server, a ledger of another role's would stop other tests' nodes from catching up.
   */
  @AutoClose
  private final LocalPostgres server = Cluster.startServer(Cluster.folder(), Ports.free(), true);

  private final Database fresh = Database.create(server);

  @BeforeEach
  void beginWithoutLockstep() {
    Needs.program("pg_dump");
    fleet.nodes.forEach(node -> node.byHand(SCHEMA));
    assertThat(
            fleet
                .run("migrate", Folders.of("V1__old.sql | SELECT 1").toString(), "--baseline", "1")
                .exit())
        .isZero();
  }

  @Test
  void anImportedFleetGrowsWhileSagasCommit() {
    Path folder =
        Folders.of(
            "V1__old.sql | SELECT 1\n"
                + IntStream.rangeClosed(2, 40)
                    .mapToObj(
                        n ->
                            "V"
                                + n
                                + "__n.sql | INSERT INTO log VALUES ("
                                + n
                                + "); ALTER TABLE customer ADD c"
                                + n
                                + " int; SELECT pg_sleep(0.05);")
                    .collect(Collectors.joining("\n")));
    assertThat(fleet.run("migrate", folder.toString(), "--detach").exit()).isZero();
    fleet.alter(
        "add",
        "c=" + fresh.url(),
        "--from",
        "a",
        "--with-rows",
        "\"Plan\"",
        "--with-rows",
        "log",
        "--wait");
    fleet.await("V40__n.sql").assertCommitted();
    fleet.apply("INSERT INTO \"Plan\" (name) VALUES ('third')").assertCommitted();
    fleet.nodes.forEach(node -> node.byHand("DELETE FROM customer"));
    fleet.assertEquals(fresh);
    assertThat(fresh.query("SELECT count(*) FROM log")).containsExactly("39");
    fleet.alter("remove", "c");
  }

  @Test
  void whatCannotBeCopiedChangesNothingAndAnotherRoleOwnsItsCopy() {
    String role = Cluster.name("other");
    fresh.execute(
        "CREATE ROLE " + role + " LOGIN; ALTER DATABASE " + fresh.name() + " OWNER TO " + role);
    String node = "c=" + fresh.urlAs(role);
    fleet
        .run("node", "add", node, "--from", "a", "--with-rows", "absent")
        .assertStopped(2, "has no table absent");
    fleet
        .run("node", "add", node, "--from", "a", "--with-rows", "customer")
        .assertStopped(2, "violates foreign key");
    fleet.run("node", "add", node, "--from", "nobody").assertStopped(2, "not active");
    fleet
        .run("node", "add", "c=" + fleet.node(1).url(), "--from", "a")
        .assertStopped(2, "is not empty");
    assertThat(fresh.has("customer") || fresh.has("lockstep.applied")).isFalse();
    fleet.awaitNodes("active", "active");

    fleet.alter("add", node, "--from", "b", "--wait");
    assertThat(
            fresh.query(
                "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname IN ('public', 'lockstep')"))
        .containsExactly(role);
    assertThat(fresh.query("TABLE named")).isEmpty();
    assertThat(
            fleet
                .run(
                    "migrate",
                    Folders.of("V1__old.sql | SELECT 1\nV2__new.sql | ALTER TABLE log ADD more int")
                        .toString())
                .exit())
        .isZero();
    assertThat(fresh.columns("log")).containsExactly("n", "more");
    fleet.alter("remove", "c");
  }

  @Test
  void aDeclaredEmptyDatabaseGetsTheSequencesPlacesAndThePublications() {
    fleet.nodes.forEach(
        node ->
            node.byHand(
                "CREATE SEQUENCE free; CREATE SEQUENCE \"Moved on\"; ALTER SEQUENCE \"Moved on\" RESTART 500",
                "ALTER TABLE log ALTER n SET DEFAULT nextval('free'); INSERT INTO log VALUES (DEFAULT), (DEFAULT)",
                "CREATE PUBLICATION feed FOR TABLE customer; CREATE PUBLICATION own FOR TABLE log"));
    String node = "c=" + fresh.url();
    fleet.run("node", "add", node);
    Wait.until("it has a ledger", () -> fresh.has("lockstep.applied"));

    fleet.alter(
        "add", node, "--from", "a", "--with-rows", "log", "--ignore", "publication:own", "--wait");
    assertThat(fresh.query("SELECT nextval('free') || ' ' || nextval('\"Moved on\"')"))
        .containsExactly("3 500");
    assertThat(fresh.query("SELECT pubname || ' ' || tablename FROM pg_publication_tables"))
        .containsExactly("feed customer");
    fleet.apply("ALTER TABLE log ADD more int").assertCommitted();
    assertThat(fresh.columns("log")).containsExactly("n", "more");
    fleet.alter("remove", "c");
  }

  @Test
  void aDeclaredEmptyDatabaseIsAdoptedOnceItHasTheSchema() {
    String node = "c=" + fresh.url();
    fleet.apply("ALTER TABLE log ADD more int").assertCommitted();
    fleet.run("node", "add", node);
    Wait.until("it has a ledger", () -> fresh.has("lockstep.applied"));

    fresh.byHand(SCHEMA, "ALTER TABLE log ADD more int");
    fleet.alter("add", node, "--adopt", "--wait");
    fleet.apply("ALTER TABLE log ADD last int").assertCommitted();
    assertThat(fresh.columns("log")).containsExactly("n", "more", "last");
    fleet.alter("remove", "c");
  }

  @Test
  void aDatabaseThatAnotherWorkerHoldsIsNotFilled() throws SQLException {
    try (Connection worker = DriverManager.getConnection(fresh.jdbcUrl(), Cluster.ROLE, "");
        Statement statement = worker.createStatement()) {
      statement.execute("SELECT pg_advisory_lock(" + Fence.FENCE + ", 0)");
      fleet
          .run("node", "add", "c=" + fresh.url(), "--from", "a")
          .assertStopped(2, "a worker is at the database");
    }
    assertThat(fresh.has("customer")).isFalse();
  }
}
