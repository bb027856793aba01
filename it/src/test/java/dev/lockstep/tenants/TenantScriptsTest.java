package dev.lockstep.tenants;

import static dev.lockstep.tenants.Tenants.ODD;
import static dev.lockstep.tenants.Tenants.query;
import static dev.lockstep.tenants.Tenants.withColumn;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.connection.Db;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Scripts in a fleet with tenants. */
@Tag("postgres")
class TenantScriptsTest {
  private static final List<String> ALL = List.of("t_1", "t_2", "t_3", ODD);

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aScriptRunsInEveryTenantOrInNone(boolean oneProcess) {
    try (Fleet fleet = Tenants.withUsers(oneProcess)) {
      assertThat(withColumn(fleet, "email")).isEqualTo(ALL);
      assertThat(fleet.node(1).query("SELECT email FROM " + Db.name(ODD) + ".users"))
          .containsExactly(ODD);

      fleet.node(1).byHand("INSERT INTO " + Db.name(ODD) + ".users (email) VALUES (NULL)");
      String script = "ALTER TABLE users ADD age int;\nALTER TABLE users ALTER email SET NOT NULL";
      Cli aborted = fleet.apply(script, "--id", "strict").assertAborted("23502", 2);
      assertThat(aborted.at("/error/node") + aborted.at("/error/tenant")).isEqualTo("b" + ODD);
      assertThat(fleet.text("status", "strict").out())
          .contains("on node b in tenant " + ODD + " at line 2");
      assertThat(withColumn(fleet, "age")).isEmpty();

      fleet.node(1).byHand("DELETE FROM " + Db.name(ODD) + ".users WHERE email IS NULL");
      Cli rehearsed = fleet.apply(script, "--dry-run");
      assertThat(rehearsed.json().at("/nodes/1/rehearsal/locks").findValuesAsText("object"))
          .containsExactly("t_*.users");
      assertThat(withColumn(fleet, "age")).isEmpty();

      Cli committed = fleet.apply(script).assertCommitted();
      assertThat(withColumn(fleet, "age")).isEqualTo(ALL);
      assertThat(committed.json().path("reshaped")).hasToString("[\"t_*.users\"]");
      assertThat(committed.at("/summary")).endsWith("in 4 tenants.");

      fleet.apply("CREATE TABLE plans (id int PRIMARY KEY)", "--shared").assertCommitted();
      fleet.apply("-- lockstep: shared\nINSERT INTO plans VALUES (1)").assertCommitted();
      fleet.apply("ALTER TABLE users ADD plan int DEFAULT 1 REFERENCES plans").assertCommitted();
      assertThat(query(fleet, "SELECT schemaname FROM pg_tables WHERE tablename = 'plans'"))
          .containsExactly("public", "public");
      fleet.apply("ALTER TABLE users DROP plan").assertCommitted();
      assertThat(fleet.run("drift").exit()).isZero();
      assertThat(fleet.run("replay", "--all").exit()).isZero();
      assertThat(fleet.text("replay", "strict").out()).contains("tenant " + ODD);
    }
  }

  @Test
  void eachTenantMeetsTheScriptAsANewSessionWould() {
    String script =
        """
        CREATE TABLE seen AS SELECT current_setting('work_mem') = '9MB' AS leaked;
        SET work_mem = '9MB';
        CREATE TEMP TABLE scratch (a int);
        PREPARE once AS SELECT 1;
        CREATE TABLE parent (id int PRIMARY KEY);
        CREATE TABLE child (parent int REFERENCES parent INITIALLY DEFERRED);
        CREATE TABLE audit (a int);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (1); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON child INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note();
        INSERT INTO child VALUES (1);
        INSERT INTO parent VALUES (1);
        RESET ALL;
        SET work_mem = '9MB';
        CREATE TABLE strict (a int REFERENCES parent DEFERRABLE);
        """;
    try (Fleet fleet = Tenants.empty(false)) {
      fleet.apply(script).assertCommitted();
      // Were that key deferred, its trigger would be pending at the ALTER.
      fleet.apply("INSERT INTO strict VALUES (1); ALTER TABLE strict ADD b int").assertCommitted();
      for (String tenant : List.of("t_1", "t_2")) {
        assertThat(
                fleet
                    .node(0)
                    .query(
                        "SELECT concat(leaked, (SELECT count(*) FROM "
                            + tenant
                            + ".audit)) FROM "
                            + tenant
                            + ".seen"))
            .containsExactly("f1");
      }
    }
  }

  @Test
  void aConstraintThatTheScriptMakesHasItsOwnTimingInEveryTenant() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      fleet
          .apply(
              """
              CREATE TABLE note (u int REFERENCES users DEFERRABLE, v int CONSTRAINT late REFERENCES users DEFERRABLE);
              INSERT INTO note SELECT id, id FROM users;
              CREATE INDEX ON note (u);
              SET CONSTRAINTS late DEFERRED;
              ALTER TABLE note ADD UNIQUE (u) DEFERRABLE;
              INSERT INTO note VALUES (NULL, -1);
              DELETE FROM note WHERE v = -1;
              """)
          .assertCommitted();
      assertThat(withColumn(fleet, "email"))
          .isEqualTo(
              query(fleet, "SELECT schemaname FROM pg_indexes WHERE indexname = 'note_u_idx'"));
    }
  }

  @Test
  void aSharedFunctionThatKeepsATenantsTypeIsNamedAsTheCause() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      fleet
          .apply("CREATE TYPE mood AS ENUM ('ok'); ALTER TABLE users ADD m mood")
          .assertCommitted();
      fleet
          .apply(
              "SET check_function_bodies = off; CREATE FUNCTION seed() RETURNS void LANGUAGE plpgsql AS $$DECLARE v mood := 'ok'; BEGIN UPDATE users SET m = v; END$$",
              "--shared")
          .assertCommitted();
      assertThat(fleet.apply("SELECT seed()").assertAborted("42804", 1).at("/error/message"))
          .contains("a shared function has kept the types of tenant");
    }
  }

  @Test
  void theFirstScriptFindsTenantsThatAreNotLevel() {
    try (Fleet fleet = Tenants.empty(false)) {
      String odd = Db.name(ODD);
      fleet
          .node(0)
          .byHand("CREATE TABLE t_1.users (id int)", "CREATE TABLE t_2.users (id int, more int)");
      fleet
          .node(1)
          .byHand("CREATE TABLE t_3.users (id int)", "CREATE TABLE " + odd + ".users (id int)");
      String script = "ALTER TABLE users ADD email text";
      assertThat(fleet.apply(script).assertAborted().at("/error/message"))
          .contains("not level", "t_1", "t_2", "users.more");

      fleet.node(0).byHand("ALTER TABLE t_1.users ADD more int");
      assertThat(fleet.apply(script, "--dry-run").assertAborted().at("/error/message"))
          .contains("differ from those of node", "t_1");
      fleet.apply(script).assertAborted();
      assertThat(withColumn(fleet, "email")).isEmpty();

      fleet
          .node(1)
          .byHand(
              "ALTER TABLE t_3.users ADD more int",
              "ALTER TABLE " + odd + ".users ADD more int",
              "GRANT SELECT ON t_3.users TO PUBLIC");
      fleet.apply(script).assertCommitted();
      assertThat(withColumn(fleet, "email")).isEqualTo(ALL);
    }
  }

  @Test
  void theFirstScriptIsStagedUnderTheSettingsOfAnyOther() {
    try (Fleet fleet = Tenants.empty(false)) {
      for (int node = 0; node < 2; node++) {
        fleet
            .node(node)
            .byHand("CREATE FUNCTION public.twice(int) RETURNS int IMMUTABLE RETURN 2 * $1");
        for (String tenant : ALL.subList(2 * node, 2 * node + 2)) {
          fleet.node(node).byHand("CREATE TABLE " + Db.name(tenant) + ".users AS SELECT 1 AS id");
        }
      }
      fleet
          .apply(
              "SET lockstep.big_table = 0; ALTER TABLE users ALTER id TYPE bigint USING twice(id)",
              "--online",
              "--retry-for=5s")
          .assertCommitted();
      assertThat(fleet.node(0).query("TABLE t_2.users")).containsExactly("2");
    }
  }

  @Test
  void whatMakesNoSenseInEachTenantIsRefused() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      assertThat(
              fleet
                  .apply("CREATE EXTENSION IF NOT EXISTS hstore")
                  .assertAborted()
                  .at("/error/hint"))
          .contains("only one tenant would get it");
      fleet.apply("CREATE EXTENSION IF NOT EXISTS plpgsql").assertCommitted();

      Map.of(
              "SET search_path = public",
              "sets the search path",
              "SELECT pg_catalog.set_config('search_path', '', false)",
              "sets the search path",
              "CREATE ROLE r",
              "the whole instance",
              "CREATE EXTENSION hstore",
              "only the first tenant",
              "GRANT EXECUTE ON FUNCTION pg_catalog.now TO PUBLIC",
              "PostgreSQL's own",
              "DO $$ BEGIN SET LOCAL search_path = public; END $$",
              "sets the search path",
              "REPACK",
              "the whole database",
              "VACUUM ANALYZE",
              "the whole database")
          .forEach(
              (sql, why) ->
                  fleet
                      .apply("SELECT 1;\n" + sql)
                      .assertStopped(2, why)
                      .assertStopped(2, "line 2"));

      fleet.declareTenants("x_*");
      assertThat(fleet.apply("SELECT 1").assertAborted().at("/error/hint"))
          .contains("does not match the pattern x_*");
      assertThat(fleet.declareTenants("").getFacts()).anyMatch(Refusal.class::isInstance);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void stagedOnlineAndSteppedScriptsEqualPsqlInEachTenant(boolean oneProcess) {
    String rows =
        "CREATE TABLE users (id serial PRIMARY KEY, email text, boss int REFERENCES users); INSERT INTO users (email) SELECT g FROM generate_series(1, 50) g; CREATE INDEX old ON users (email);";
    String swap = "DROP INDEX CONCURRENTLY old; CREATE UNIQUE INDEX CONCURRENTLY ON users (email);";
    String online =
        "ALTER TABLE users ADD n bigint; UPDATE users SET n = id * 2; ALTER TABLE users ALTER n SET NOT NULL, ALTER id TYPE bigint;";
    String steps =
        """
        CREATE TYPE mood AS ENUM ('ok'); COMMIT;
        ALTER TYPE mood ADD VALUE 'good';
        ALTER TABLE users ADD mood mood DEFAULT 'good';
        CREATE INDEX CONCURRENTLY ON users (mood);
        DO $$ BEGIN UPDATE users SET n = n + 1; COMMIT; END $$;
        VACUUM ANALYZE users; REINDEX TABLE CONCURRENTLY users;
        """;
    try (Fleet fleet = Tenants.empty(oneProcess)) {
      fleet
          .node(0)
          .execute("ALTER DATABASE " + fleet.node(0).name() + " SET lockstep.big_table = 0");
      fleet.apply(rows).assertCommitted();
      fleet.node(0).byHand("UPDATE t_2.users SET email = '1' WHERE id = 2");
      assertThat(fleet.apply(swap).assertAborted("23505", 1).at("/error/tenant")).isEqualTo("t_2");
      fleet.node(0).byHand("UPDATE t_2.users SET email = '2' WHERE id = 2");
      fleet.apply(swap).assertCommitted();
      String table = "SELECT 't_2.users'::regclass::oid";
      List<String> before = fleet.node(0).query(table);
      fleet.apply(online, "--online").assertCommitted();
      assertThat(fleet.node(0).query(table)).as("copied, and not rewritten").isNotEqualTo(before);
      assertThat(fleet.apply(steps, "--steps").assertCommitted().json().path("warnings"))
          .hasSize(1);
      assertThat(
              query(
                  fleet,
                  "SELECT schemaname FROM pg_stats WHERE tablename = 'users' AND attname = 'mood'"))
          .isEqualTo(ALL);
      Tenants.assertActive(Tenants.add(fleet, "t_late"));

      Database oracle = Database.oracle();
      oracle.psql(
          ScriptFiles.of(
              "CREATE SCHEMA t_0; SET search_path = t_0;" + rows + swap + online + steps));
      List<String> expected = Tenants.contents(oracle, "t_0");
      assertThat(
              List.of(
                  Tenants.contents(fleet.node(0), "t_1"),
                  Tenants.contents(fleet.node(0), "t_2"),
                  Tenants.contents(fleet.node(1), "t_3"),
                  Tenants.contents(fleet.node(0), "t_late")))
          .allSatisfy(contents -> assertThat(contents).isEqualTo(expected));
      assertThat(fleet.run("drift").at("/tenants/groupCount")).isEqualTo("1");
    }
  }

  @Test
  void aTenantThatIsDroppedDuringTheScriptDoesNotLeadItIntoAnotherSchema() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      fleet.installGate(0);
      String id =
          fleet.submit(
              "SELECT gate(); CREATE FUNCTION f() RETURNS int RETURN 1", "--lock-budget", "1m");
      Wait.until("it is in the first tenant", () -> fleet.node(0).isRunning("gate()"));
      fleet.node(0).byHand("DROP SCHEMA t_2 CASCADE");
      fleet.openGate(0, false);
      fleet.await(id).assertCommitted();
      assertThat(
              fleet
                  .node(0)
                  .query("SELECT pronamespace::regnamespace FROM pg_proc WHERE proname = 'f'"))
          .containsExactly("t_1");
    }
  }

  @Test
  void anUrgentScriptAndANewTenantPassABuild() throws SQLException {
    try (Fleet fleet = Tenants.withUsers(false)) {
      Connection old = fleet.node(0).holdSnapshot();
      try (old) {
        fleet.submit("CREATE UNIQUE INDEX CONCURRENTLY once ON users (email)", "--id", "build");
        fleet.awaitStatus("build", "/nodes/0/build/phase", "waiting for old snapshots");
        fleet.awaitStatus("build", "/nodes/1/state", "ready");
        assertThat(fleet.text("status", "build").out())
            .contains("tenant t_1, 1 of 2: waiting for old snapshots");
        Tenants.assertActive(Tenants.add(fleet, "t_new"));
        // With the staged index, which is not there at this version, the first row would be a
        // duplicate.
        fleet
            .apply(
                "INSERT INTO users (email) VALUES (current_schema); DELETE FROM users WHERE id = 1; ALTER TABLE users ADD fix int",
                "--urgent",
                "--lock-timeout",
                "20s")
            .assertCommitted();
        assertThat(withColumn(fleet, "fix")).hasSize(5);
      }
      fleet.await("build").assertCommitted();
      assertThat(query(fleet, "SELECT schemaname FROM pg_indexes WHERE indexname = 'once'"))
          .hasSize(5);
    }
  }

  @Test
  void aScriptIsStoppedBeforeItFillsTheLockTableAndTheValueThatItNamesIsEnough()
      throws IOException {
    Path folder = Cluster.folder();
    int port = Ports.free();
    String script = "CREATE TABLE users (id serial PRIMARY KEY, email text)";
    try (Services servers = new Services()) {
      LocalPostgres small = servers.add(server(folder, port, 10));
      try (Fleet fleet = new Fleet(List.of(Database.create(small), Database.create(small)))) {
        fleet.declareTenants("t_*");
        for (int node = 0; node < 2; node++) {
          fleet
              .node(node)
              .byHand(
                  "DO $$ BEGIN FOR i IN 1..60 LOOP EXECUTE 'CREATE SCHEMA t_' || i; END LOOP; END $$");
          fleet.startWorker(node);
          fleet.awaitNode(Fleet.nodeName(node), "tenants", "60");
        }
        assertThat(fleet.text("doctor").out())
            .contains(
                "warning (lock-table)",
                "120 tenants",
                "ALTER SYSTEM SET max_locks_per_transaction");

        String file = Files.writeString(Cluster.folder(), script).toString();
        Cli plan = fleet.text("plan", "--live", file);
        assertThat(plan.exit() + plan.out())
            .startsWith("1")
            .contains("do not fit PostgreSQL's lock table");
        String message = fleet.apply(script).assertAborted().at("/error/message");
        assertThat(message).contains("would fill PostgreSQL's lock table", "in each of 60 tenants");
        assertThat(withColumn(fleet, "email")).isEmpty();

        String partitioned =
            IntStream.range(0, 12)
                .mapToObj(
                    i ->
                        "; CREATE TABLE visits_"
                            + i
                            + " PARTITION OF visits FOR VALUES IN ("
                            + i
                            + ")")
                .collect(
                    Collectors.joining(
                        "",
                        "CREATE TABLE visits (day int PRIMARY KEY) PARTITION BY LIST (day)",
                        ""));
        String batch =
            fleet
                .apply(partitioned)
                .assertAborted()
                .at("/error/hint")
                .replaceAll(".*--tenant-batch (\\d+).*", "$1");
        fleet.apply(partitioned, "--tenant-batch", batch).assertCommitted();
        assertThat(query(fleet, "SELECT tablename FROM pg_tables WHERE tablename = 'visits_11'"))
            .hasSize(120);
        assertThat(fleet.text("doctor").out())
            .contains("table visits has 12 partitions and 13 indexes", "--tenant-batch");

        small.close();
        servers.add(
            server(
                folder,
                port,
                Integer.parseInt(
                    message.replaceAll(".*max_locks_per_transaction = (\\d+).*", "$1"))));
        fleet.awaitActive();
        Wait.untilAsserted(
            () ->
                assertThat(fleet.text("plan", "--live", file).out())
                    .contains("The tenants fit the lock table"));
        fleet.apply(script).assertCommitted();
        assertThat(withColumn(fleet, "email")).hasSize(120);
      }
    }
  }

  private static LocalPostgres server(Path folder, int port, int locks) {
    return Cluster.startServer(
        folder,
        port,
        true,
        "max_connections=20",
        "max_prepared_transactions=2",
        "max_locks_per_transaction=" + locks);
  }

  @Test
  void aCopyKeepsATenantsKeyToASharedTableAndItsPlaceInAPublication() {
    try (Fleet fleet = Tenants.empty(false)) {
      fleet
          .apply(
              "CREATE TABLE public.plans AS SELECT 1 AS id; ALTER TABLE public.plans ADD PRIMARY KEY (id)",
              "--shared")
          .assertCommitted();
      fleet
          .apply(
              "CREATE TABLE users (id int PRIMARY KEY, plan int REFERENCES public.plans); INSERT INTO users VALUES (1, 1)")
          .assertCommitted();
      Database node = fleet.node(0);
      node.byHand("CREATE PUBLICATION everyone FOR TABLE t_1.users, t_2.users");
      String tables = "SELECT oid FROM pg_class WHERE relname IN ('users', 'plans')";

      for (String table : List.of("users", "public.plans")) {
        List<String> before = node.query(tables);
        String[] flags =
            table.equals("users")
                ? new String[] {"--online"}
                : new String[] {"--online", "--shared"};
        fleet
            .apply(
                "SET lockstep.big_table = 0; ALTER TABLE " + table + " ALTER id TYPE bigint", flags)
            .assertCommitted();
        assertThat(node.query(tables)).as("it was copied").hasSize(3).isNotEqualTo(before);
        assertThat(
                node.query(
                    "SELECT conrelid::regclass::text FROM pg_constraint WHERE confrelid = 'plans'::regclass AND convalidated ORDER BY 1"))
            .containsExactly("t_1.users", "t_2.users");
        assertThat(node.query("SELECT schemaname FROM pg_publication_tables ORDER BY 1"))
            .containsExactly("t_1", "t_2");
      }
    }
  }
}
