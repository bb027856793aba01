package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Staging never runs ahead of a statement that changes its meaning, and a guard finds the table
 * that the script means.
 */
@Tag("postgres")
@OnBothLogs
class EarlierStatementsTest {
  private static final String GIVEN =
      """
      CREATE TYPE st AS ENUM ('new', 'paid');
      CREATE SEQUENCE s;
      CREATE FUNCTION g(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1 * 2';
      CREATE FUNCTION f(int) RETURNS int LANGUAGE plpgsql IMMUTABLE SET search_path FROM CURRENT AS 'BEGIN RETURN g($1); END';
      CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = f);
      CREATE TABLE o (id int PRIMARY KEY, status st DEFAULT 'new', x int, y int);
      INSERT INTO o SELECT n, 'new', n, -n FROM generate_series(1, 99) n;
      CREATE TABLE "a.b" AS TABLE o;
      CREATE VIEW v AS TABLE o;
      CREATE TABLE parent (a int, b int);
      CREATE TABLE child () INHERITS (parent);
      INSERT INTO child VALUES (1, 2);
      """;

  private static final String REPLACE_G =
      "CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT $1 * 3'; ";

  @AutoClose private final Fleet fleet;

  EarlierStatementsTest(Layout layout) {
    fleet = layout.fleet(0, 2);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER TYPE st RENAME VALUE 'new' TO 'open'; ALTER TABLE o ADD label text; UPDATE o SET label = status::text",
        REPLACE_G + "ALTER TABLE o ADD z int; UPDATE o SET z = f(x); CREATE INDEX ON o (f(x))",
        REPLACE_G + "ALTER TABLE o ADD z int; UPDATE o SET z = ### x",
        "ALTER SEQUENCE s RESTART 1000; ALTER TABLE o ADD c bigint UNIQUE DEFAULT nextval('s')"
      })
  void itIsRefusedInOneSagaAndEqualsPsqlInSteps(String script) {
    String given = "CREATE SCHEMA s; SET search_path = s;" + GIVEN;
    fleet.apply(given).assertCommitted();
    String online = "SET search_path = s;" + Shop.BIG + script;
    assertThat(fleet.apply(online, "--online").assertAborted().at("/error/hint"))
        .containsAnyOf("--steps", "as a backfill");
    fleet.apply(online, "--online", "--steps").assertCommitted();
    Database oracle = Database.oracle();
    Shop.psql(oracle, given + script);
    fleet.nodes.forEach(node -> Shop.assertSame(node, oracle, "s"));
  }

  @Test
  void aChangeOfAParentIsInTheWayOfItsChild() {
    fleet.apply(GIVEN).assertCommitted();
    String swap =
        "ALTER TABLE parent RENAME a TO c; ALTER TABLE parent RENAME b TO a;\nCREATE INDEX ON child (a)";
    assertThat(
            fleet.apply(Shop.BIG + swap, "--online").assertAborted("0A000", 3).at("/error/message"))
        .contains("line 2 changes its parent");
  }

  @Test
  void aGuardFindsItsTableHoweverItIsNamed() {
    fleet.apply("CREATE SCHEMA app;" + GIVEN).assertCommitted();
    for (String script :
        List.of(
            "SET search_path = app; UPDATE public.o SET x = (SELECT 1)",
            "SET search_path = app; CREATE TABLE o (x int); SET search_path = public; UPDATE o SET x = (SELECT 1)",
            "SELECT set_config('search_path', lower('APP'), false); CREATE TABLE o (x int); UPDATE public.o SET x = (SELECT 1)",
            "UPDATE \"a.b\" SET x = (SELECT 1)",
            "UPDATE v SET x = (SELECT 1)",
            "SET search_path = app; DO $$ BEGIN SET LOCAL search_path = public; UPDATE o SET x = 1; END $$",
            "DO $$ BEGIN ALTER TABLE o RENAME TO z; UPDATE z SET x = 1; END $$",
            "DROP VIEW v; CREATE VIEW v AS TABLE o; UPDATE v SET x = 1",
            "DROP VIEW v; CREATE TABLE n AS TABLE o",
            "DO $$ BEGIN UPDATE parent SET a = 1 WHERE false; REINDEX INDEX o_pkey; END $$")) {
      assertThat(fleet.apply(Shop.BIG + script, "--online").at("/error/message"))
          .as(script)
          .contains("is big");
    }
    assertThat(fleet.node(0).query("SELECT (SELECT sum(x) FROM o) + (SELECT sum(x) FROM \"a.b\")"))
        .containsExactly("9900");
    // No client has seen these tables, so their size does not matter.
    fleet
        .apply(
            Shop.BIG
                + "CREATE TABLE IF NOT EXISTS n AS TABLE o; CREATE INDEX ON n (x); UPDATE n SET x = 1; INSERT INTO n TABLE o",
            "--online")
        .assertCommitted();
  }

  @Test
  void aChangeOfATableIsInTheWayOfOneThatHoldsItsRows() {
    fleet
        .apply(
            GIVEN
                + "CREATE TABLE u (a int, b int); ALTER TABLE o ADD r u[] DEFAULT ARRAY[ROW(1, 2)::u]")
        .assertCommitted();
    String script =
        "ALTER TABLE u RENAME a TO c;\nALTER TABLE o ADD z text; UPDATE o SET z = r::text";
    assertThat(fleet.apply(Shop.BIG + script, "--online").assertAborted().at("/error/message"))
        .contains("line 2 may change the type of one of its columns");
  }
}
