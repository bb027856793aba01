package dev.lockstep.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Unchecked;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Databases, roles and tablespaces. */
@Tag("postgres")
@OnBothLogs
class ServerObjectsTest {
  private final String name = Cluster.name("object");
  private final Layout layout;

  ServerObjectsTest(Layout layout) {
    this.layout = layout;
  }

  @Test
  void aTransactionInsideANewDatabaseCanSetItsModeAfterASetting() {
    String name = Cluster.name("d");
    try (Fleet one = layout.fleet(0)) {
      one.apply(
              "CREATE DATABASE "
                  + name
                  + ";\n\\connect "
                  + name
                  + "\nBEGIN; SET LOCAL work_mem = '8MB'; SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; CREATE TABLE t (); COMMIT")
          .assertCommitted();
      assertThat(one.node(0).sibling(name).has("t")).isTrue();
    }
  }

  @Test
  void restoresADumpThatCreatesItsDatabase() {
    Database source = Database.oracle().sibling(name);
    source
        .sibling("postgres")
        .byHand(
            "CREATE DATABASE " + name + " CONNECTION LIMIT 7",
            "ALTER DATABASE " + name + " SET work_mem = '7MB'",
            "COMMENT ON DATABASE " + name + " IS 'kept'",
            "REVOKE TEMP ON DATABASE " + name + " FROM PUBLIC");
    source.byHand(
        "CREATE TABLE t (id serial PRIMARY KEY, note text)",
        "INSERT INTO t (note) VALUES ('a;b'), (NULL)");
    String dump =
        Unchecked.get(
                () -> Programs.run(List.of(Needs.program("pg_dump"), "--create", source.url())))
            .output();
    try (Fleet fleet = layout.fleet(0, 2)) {
      fleet.apply(ScriptFiles.of(dump)).assertCommitted();
      fleet.nodes.forEach(node -> assertThat(node.sibling(name).dump()).isEqualTo(source.dump()));
    }
  }

  @Test
  void fillsANewDatabaseUnderItsOwnSettingsAndCopiesIt() {
    try (Fleet fleet = layout.fleet(0, 2)) {
      fleet
          .apply(
              """
          CREATE DATABASE NAME IS_TEMPLATE true;
          ALTER DATABASE NAME SET search_path = app;
          \\c NAME
          CREATE SCHEMA app;
          CREATE TYPE e AS ENUM ('a');
          ALTER TYPE e ADD VALUE 'b';
          CREATE TABLE t AS SELECT 'b'::e;
          CREATE DATABASE NAME_copy TEMPLATE NAME;
          """
                  .replace("NAME", name))
          .assertCommitted();
      assertThat(fleet.nodes)
          .allMatch(
              node ->
                  node.sibling(name + "_copy").query("SELECT * FROM app.t").equals(List.of("b")));
      fleet.apply("DROP DATABASE " + name).assertAborted("42809", 1);
    }
  }

  @Test
  void abortsARoutineThatWouldCreateARoleFromInsideANewDatabase() {
    try (Fleet fleet = layout.fleet(0, 2)) {
      for (String call : List.of("SELECT f()", "CREATE TABLE t AS SELECT f()")) {
        fleet
            .apply(
                ("CREATE DATABASE NAME;\n\\c NAME\nCREATE FUNCTION f() RETURNS int LANGUAGE sql AS 'CREATE ROLE NAME; SELECT 1';\n"
                        + call)
                    .replace("NAME", name))
            .assertAborted("0A000", 4);
      }
      assertThat(fleet.nodes)
          .allMatch(
              node ->
                  node.query("SELECT 1 FROM pg_roles WHERE rolname = '" + name + "'").isEmpty()
                      && !node.sibling(name).exists());
    }
  }

  @Test
  void fillsANewDatabaseAsItsOwnerAndUnderTheRolesSettings() {
    try (Fleet fleet = layout.fleet(0, 2)) {
      fleet
          .apply("CREATE ROLE NAME; GRANT NAME TO CURRENT_USER".replace("NAME", name))
          .assertCommitted();
      fleet
          .apply(
              """
          CREATE DATABASE NAME OWNER NAME;
          ALTER ROLE CURRENT_USER IN DATABASE NAME SET search_path = app;
          \\c NAME
          SET ROLE NAME;
          CREATE SCHEMA app;
          CREATE TEXT SEARCH CONFIGURATION mine (COPY = simple);
          SET default_text_search_config = 'app.mine';
          CREATE TABLE t ();
          COMMENT ON DATABASE NAME IS 'filled';
          """
                  .replace("NAME", name))
          .assertCommitted();
      assertThat(fleet.nodes)
          .allMatch(
              node ->
                  node.sibling(name)
                      .query("SELECT schemaname || tableowner FROM pg_tables WHERE tablename = 't'")
                      .equals(List.of("app" + name)));
    }
  }

  @Test
  void dropsADatabaseWithAClientOnlyByForce() throws SQLException {
    try (Fleet fleet = layout.fleet(0, 2)) {
      fleet
          .apply(
              "CREATE ROLE NAME; GRANT NAME TO CURRENT_USER; CREATE DATABASE NAME OWNER NAME"
                  .replace("NAME", name))
          .assertCommitted();
      fleet.apply("DROP DATABASE absent_one").assertAborted("3D000", 1);
      try (Connection client =
          DriverManager.getConnection(
              fleet
                  .node(1)
                  .sibling(name)
                  .url()
                  .replaceFirst("postgres://\\w+@", "jdbc:postgresql://"),
              Cluster.ROLE,
              "")) {
        assertThat(
                fleet.apply("DROP DATABASE " + name).assertAborted("55006", 1).at("/error/blocker"))
            .contains("pid ");
        assertThat(fleet.nodes).allMatch(node -> node.sibling(name).exists());
        fleet
            .apply("DROP DATABASE NAME WITH (FORCE); DROP ROLE NAME".replace("NAME", name))
            .assertCommitted();
        assertThat(client.isValid(5)).isFalse();
      }
      assertThat(fleet.nodes).noneMatch(node -> node.sibling(name).exists());
    }
  }

  @Test
  @Tag("superuser")
  void createsAndDropsATablespaceButNotOneInUse() {
    try (Fleet fleet = layout.fleet(0, 2)) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      fleet
          .apply(
              "SET allow_in_place_tablespaces = on; CREATE TABLESPACE NAME LOCATION ''; CREATE INDEX CONCURRENTLY i ON t (a) TABLESPACE NAME"
                  .replace("NAME", name))
          .assertCommitted();
      assertThat(fleet.nodes)
          .allMatch(
              node ->
                  node.query("SELECT tablespace FROM pg_indexes WHERE indexname = 'i'")
                      .equals(List.of(name)));
      fleet.apply("DROP TABLESPACE " + name).assertAborted("55000", 1);
      assertThat(
              fleet
                  .apply("DROP INDEX CONCURRENTLY i; DROP TABLESPACE " + name)
                  .assertCommitted()
                  .json()
                  .path("warnings"))
          .isEmpty();
      assertThat(fleet.nodes)
          .allMatch(
              node ->
                  node.query("SELECT 1 FROM pg_tablespace WHERE spcname = '" + name + "'")
                      .isEmpty());
    }
  }

  @Test
  void runsServerWideScriptsOncePerServer() {
    try (Fleet fleet = layout.fleet(0, 0, 2, 2)) {
      Cli result =
          fleet
              .apply(
                  "CREATE ROLE NAME; CREATE DATABASE NAME;\n\\c NAME\nCREATE TABLE t ()"
                      .replace("NAME", name))
              .assertCommitted();
      assertThat(result.ofNodes("bystander")).containsExactly("false", "true", "false", "true");
      assertThat(fleet.nodes)
          .allMatch(node -> node.sibling(name).has("t") && node.ledger().size() == 1);

      String mixed =
          "CREATE ROLE NAME_reader;\nCREATE TABLE t ();\nGRANT SELECT ON t TO NAME_reader"
              .replace("NAME", name);
      assertThat(fleet.apply(mixed).assertStopped(2, "--steps").at("/error/line")).isEqualTo("2");
      fleet.apply(mixed, "--steps").assertCommitted();
      assertThat(fleet.nodes)
          .allMatch(
              node ->
                  node.query("SELECT has_table_privilege('" + name + "_reader', 't', 'select')")
                      .equals(List.of("t")));
      fleet.apply("DROP DATABASE " + fleet.node(1).name() + " (FORCE)").assertAborted();
    }
  }
}
