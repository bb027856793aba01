package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Scripts and logins that act as another role. Each test has roles of its own, and no superuser.
 */
@Tag("postgres")
@Tag("superuser")
class RolesTest {
  private final String owner = Cluster.name("app_owner");
  private final String deployer = Cluster.name("deployer");
  private final Database node = Database.create(Cluster.server(0));
  @AutoClose private final Fleet fleet = new Fleet(List.of(node));

  @BeforeEach
  void createRoles() throws IOException {
    node.execute(script("setup-as-superuser"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"two-phase", "leased"})
  void whatAScriptLeavesUnderAnotherRoleIsDropped(String mode) throws IOException {
    fleet.startWorker(0, node.urlAs(deployer));
    assertThat(
            fleet.apply(script("drop"), "--commit", mode).assertCommitted().json().path("warnings"))
        .isEmpty();
    fleet.apply(script("abort"), "--commit", mode).assertAborted("22012", 3);
    assertThat(node.indexes()).isEmpty();

    node.execute("ALTER ROLE " + owner + " CREATEDB");
    String shop = Cluster.name("shop");
    String asOwner = "SET ROLE " + owner + "; ";
    fleet
        .apply(asOwner + "CREATE DATABASE " + shop + "; SELECT 1 / 0", "--commit", mode)
        .assertAborted();
    fleet.apply(asOwner + "CREATE DATABASE " + shop, "--commit", mode).assertCommitted();
    fleet.apply(asOwner + "DROP DATABASE " + shop, "--commit", mode).assertCommitted();
    assertThat(fleet.leaks()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aDefaultRoleBlindsNeitherTheLockWatchNorACancel(boolean inUrl) throws SQLException {
    node.execute(
        "GRANT CREATE ON DATABASE "
            + node.name()
            + " TO "
            + owner
            + (inUrl ? "" : "; ALTER ROLE " + deployer + " SET role = " + owner));
    fleet.startWorker(0, node.urlAs(deployer) + (inUrl ? "?options=-c%20role%3D" + owner : ""));
    fleet.awaitActive();
    Connection reader = node.hold("TABLE other");
    try (reader) {
      assertThat(
              fleet
                  .apply("ALTER TABLE other ADD b int", "--retry-for", "0s")
                  .assertAborted("55P03", 1)
                  .at("/error/blocker"))
          .contains("holder");
    }

    String id = fleet.submit("ALTER TABLE other ADD b int; SELECT pg_sleep(3600)");
    Wait.until("it sleeps", () -> node.isRunning("pg_sleep"));
    fleet.run("cancel", id);
    fleet.await(id).assertAborted();
    assertThat(
            node.query(
                "SELECT 1 FROM pg_locks WHERE relation = 'other'::regclass AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"))
        .isEmpty();

    fleet.apply("CREATE TABLE one (); SET ROLE NONE").assertCommitted();
    fleet.apply("CREATE TABLE two ()").assertCommitted();
    assertThat(
            node.query(
                "SELECT DISTINCT tableowner FROM pg_tables WHERE schemaname IN ('public', 'lockstep')"))
        .containsExactly(owner);
    assertThat(List.of(fleet.run("doctor").exit(), fleet.run("drift").exit())).containsOnly(0);
  }

  @Test
  void aVoteIsEndedThoughTheDefaultRoleHasChangedSince() throws IOException {
    try (Proxy proxy = new Proxy(node)) {
      fleet.startWorker(0, proxy.url().replace(Cluster.ROLE + "@", deployer + "@"));
      fleet.apply("SELECT 1").assertCommitted();
      node.execute(
          "GRANT ALL ON SCHEMA lockstep TO "
              + owner
              + "; GRANT ALL ON ALL TABLES IN SCHEMA lockstep TO "
              + owner);
      Proxy.Hold commit = proxy.hold("COMMIT PREPARED");
      String id = fleet.submit("SET ROLE " + owner + "; CREATE TABLE t ()");
      commit.awaitReached();
      node.execute("ALTER ROLE " + deployer + " SET role = " + owner);
      commit.release(Proxy.Fate.CUT_BEFORE);
      fleet.await(id).assertCommitted();
      assertThat(node.has("t")).isTrue();
    }
  }

  @Test
  void toastIndexesThatOnlyASuperuserCanDropAreReportedUntilOneHas() {
    node.execute("GRANT CREATE ON SCHEMA public TO " + deployer);
    fleet.startWorker(0, node.urlAs(deployer));
    fleet
        .apply(
            """
            CREATE TABLE doc AS SELECT 1 AS n, ''::text AS body;
            CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1';
            CREATE INDEX ON doc (f(n));
            CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT 1 / ($1 - 1)'
            """)
        .assertCommitted();
    Cli saga = fleet.apply("REINDEX TABLE CONCURRENTLY doc").assertCommitted();
    Matcher drop = Pattern.compile("only a superuser can drop: (DROP [^;]+);").matcher(saga.out());
    assertThat(drop.find()).as(saga.out()).isTrue();
    assertThat(fleet.leaks()).singleElement().asString().contains("pg_toast");
    assertThat(fleet.text("doctor").out()).contains(drop.group(1));

    node.execute(drop.group(1));
    Wait.until("nothing is owed", () -> fleet.nodeReport("a").path("owedCleanup").isEmpty());
  }

  @ParameterizedTest
  @ValueSource(strings = {"LOGIN", "LOGIN SUPERUSER"})
  void theTablesOfARoleNamedLockstepLandInPublic(String powers) throws IOException {
    try (LocalPostgres server = Cluster.startServer(Cluster.folder(), Ports.free(), true);
        Fleet own = new Fleet(List.of(Database.create(server)))) {
      Database db = own.node(0);
      db.execute(
          "CREATE ROLE lockstep "
              + powers
              + "; ALTER DATABASE "
              + db.name()
              + " OWNER TO lockstep;"
              + " CREATE ROLE other ROLE lockstep; CREATE SCHEMA other AUTHORIZATION other");
      own.startWorker(0, db.urlAs("lockstep"));
      own.apply("CREATE TABLE one (a int); CREATE TABLE applied ()").assertCommitted();
      own.apply(
              "CREATE INDEX CONCURRENTLY ON one (a); RESET search_path; CREATE TABLE two ();"
                  + " SET ROLE other; CREATE TABLE three (); RESET ROLE; CREATE TABLE four ()")
          .assertCommitted();
      assertThat(
              own.apply("DO $$ BEGIN RESET search_path; CREATE TABLE five (); END $$")
                  .assertAborted()
                  .at("/error/message"))
          .contains("lockstep.five", "the ledger's schema");
      assertThat(
              db.query(
                  "SELECT schemaname || '.' || tablename FROM pg_tables WHERE schemaname !~ '^(pg_|information_)'"))
          .containsExactlyInAnyOrder(
              "public.one",
              "public.applied",
              "public.two",
              "other.three",
              "public.four",
              "lockstep.applied",
              "lockstep.recorded_migrations",
              "lockstep.backfills");
      db.execute("CREATE TABLE lockstep.earlier ()");
      assertThat(own.text("doctor").out()).contains("schema lockstep holds lockstep.earlier");
    }
  }

  private String script(String name) throws IOException {
    return Files.readString(ScriptFiles.ofCase("roles/" + name))
        .replace("app_owner", owner)
        .replace("deployer", deployer);
  }
}
