package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What cannot go online never blocks a big table unasked, and what fails leaves nothing. */
@Tag("postgres")
class ObstaclesTest {
  private static final String TRIGGER =
      "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.note := 'touched'; RETURN NEW; END $$; CREATE TRIGGER touch BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch()";
  private static final String FILL = "ALTER TABLE orders ADD c int; UPDATE orders SET c = id";

  private static final String WIDEN = "ALTER TABLE orders ALTER id TYPE bigint";

  /** What is there, the script, and words of its error. */
  private static final String CASES =
      """
      CREATE VIEW v AS SELECT id FROM orders | WIDEN | cannot alter type of a column used by a view
      CREATE MATERIALIZED VIEW m AS SELECT note FROM orders | WIDEN | materialized view m depends on it
      CREATE FUNCTION one() RETURNS orders LANGUAGE sql AS 'TABLE orders' | WIDEN | function one() has the type of its rows
      CREATE TABLE log (source regclass DEFAULT 'orders') | WIDEN | default value for column source of table log depends on it
      CREATE PROCEDURE wipe() BEGIN ATOMIC UPDATE orders SET note = ''; END | ALTER TABLE orders ALTER total TYPE float8 | wipe() is bound to it, and may write
      CREATE FUNCTION h(int) RETURNS int IMMUTABLE RETURN $1 + current_setting('my.n')::int | SET my.n = 1; FILL + h(id) | h may read the script's setting my.n
      CREATE TYPE pair AS (word varchar(3), n int); ALTER TABLE orders ADD p pair | UPDATE orders SET p = ROW(state, id) | value too long
      ALTER TABLE orders ADD third numeric(6, 1) GENERATED ALWAYS AS (total / 3) STORED | ALTER TABLE orders ALTER third TYPE numeric(9, 4) | A generated column may hold
      CREATE TABLE heir () INHERITS (orders) | WIDEN | has a parent or heirs
      CREATE TABLE t (a int) PARTITION BY LIST (a); CREATE TABLE u PARTITION OF t DEFAULT | VACUUM FULL u | is a partition
      ALTER TABLE items DROP CONSTRAINT items_order_fkey; ALTER TABLE orders ADD CHECK (tableoid = 'orders'::regclass) | WIDEN | orders_tableoid_check
      TRIGGER | FILL | would fire its trigger touch
      TRIGGER | ALTER TABLE items DISABLE TRIGGER USER; FILL | would fire its trigger touch
      CREATE RULE r AS ON UPDATE TO orders DO INSTEAD NOTHING | FILL | rule r would rewrite
      CREATE PUBLICATION p FOR TABLE orders | FILL | publication p would have to send
      SELECT | UPDATE orders SET id = id | foreign key items_order_fkey refers to
      ALTER TABLE orders ADD CHECK (id > 9) NOT VALID | FILL | orders_id_check, which is NOT VALID
      CREATE TABLE t (a int) PARTITION BY LIST (a) | UPDATE t SET a = 1 | column of a partition key
      CREATE FUNCTION f() RETURNS int RETURN (SELECT max(id) FROM items) | ALTER TABLE orders ADD c int; UPDATE orders SET c = f() | f is not immutable
      CREATE FUNCTION g(int) RETURNS int STABLE RETURN (SELECT max(id) FROM items); CREATE OPERATOR ### (RIGHTARG = int, FUNCTION = g) | FILL + ### id | g is not immutable
      SELECT | FILL + current_setting('port')::int | current_setting may give another value
      SELECT | FILL + pg_relation_size('items') | pg_relation_size may give another value
      SELECT | CREATE TABLE IF NOT EXISTS orders (); DELETE FROM items; CREATE INDEX ON orders (note) | cannot go online
      SELECT | ALTER TABLE orders ADD c int; UPDATE orders SET c = (SELECT max(id) FROM items) | Run it as a backfill
      SELECT | INSERT INTO customers VALUES (11); ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers | Line 2 keeps line 2 from being staged. Use --steps, which runs line 2 in a later step
      SELECT | UPDATE orders SET note = (SELECT 1); UPDATE items SET count = (SELECT 1) | Also, line 2 cannot go online, and table items is big
      SELECT | VACUUM FULL orders, items | Name one table in each statement. To let it block the table instead, write "-- lockstep: allow table-rewrite" above line 2
      SELECT | WIDEN; CREATE MATERIALIZED VIEW m AS TABLE orders | Put a COMMIT before line 2
      SELECT | ALTER TABLE orders ADD CONSTRAINT small CHECK (total < 5) | check constraint "small" of relation "orders" is violated
      SELECT | FILL WHERE id > 1; ALTER TABLE orders ALTER c SET NOT NULL | null value in column "c" of relation "orders"
      SELECT | FILL / 2; CREATE UNIQUE INDEX one ON orders (c) | Key (c)=
      SELECT | ALTER TABLE orders ALTER state TYPE int USING state::int | invalid input syntax
      SELECT | ALTER TABLE orders ALTER state TYPE int | cannot be cast automatically
      SELECT | ALTER TABLE orders ALTER state TYPE varchar(3) | value too long for type character varying(3)
      SELECT | ALTER TABLE orders ADD c char(3)[]; UPDATE orders SET c = ARRAY[state]; UPDATE orders SET note = c[1] | value too long
      SELECT | ALTER TABLE orders ADD FOREIGN KEY (id) REFERENCES customers | is not present in table "customers"
      SELECT | ALTER TABLE orders ALTER id TYPE bigint USING id + 1 | Key (order)=(1) is not present
      SELECT | WIDEN; SELECT 1 / 0 | division by zero
      """;

  @AutoClose private final Fleet fleet = Shop.fleet();

  @Test
  void eachAbortsWithItsReasonAndChangesNothing() {
    List<String> lines = CASES.lines().toList();
    StringBuilder given = new StringBuilder();
    for (int i = 0; i < lines.size(); i++) {
      given.append(
          "CREATE SCHEMA s"
              + i
              + "; SET search_path = s"
              + i
              + ";"
              + Shop.SCHEMA
              + lines
                  .get(i)
                  .split(" \\| ", -1)[0]
                  .replaceFirst("^TRIGGER", Matcher.quoteReplacement(TRIGGER))
              + ";");
    }
    fleet.apply(given.toString()).assertCommitted();
    List<String> before = fleet.node(0).contents("s");
    for (int i = 0; i < lines.size(); i++) {
      String[] parts =
          lines.get(i).replace("FILL", FILL).replace("WIDEN", WIDEN).split(" \\| ", -1);
      Cli result =
          fleet
              .apply("SET search_path = s" + i + "; " + Shop.BIG + parts[1], "--online")
              .assertAborted();
      assertThat(result.json().path("error").toString().replace("\\\"", "\""))
          .as(parts[1])
          .contains(parts[2])
          .doesNotContain("lockstep_tmp");
    }
    assertThat(fleet.nodes).allSatisfy(node -> assertThat(node.contents("s")).isEqualTo(before));
  }

  @Test
  void allObstaclesAreNamedAtOnceAndTheWaysOnWork() {
    String dependents =
        "CREATE MATERIALIZED VIEW m AS SELECT note FROM orders WITH NO DATA; CREATE FUNCTION one() RETURNS orders LANGUAGE sql AS 'TABLE orders';";
    String given = dependents + TRIGGER + ";";
    fleet.apply(given).assertCommitted();
    Cli refused =
        fleet.apply(
            Shop.BIG
                + FILL
                + ";\nDELETE FROM customers WHERE id = 0;\nCREATE INDEX ON items (count)",
            "--online");
    assertThat(refused.assertAborted("0A000", 2).at("/error/message"))
        .contains(
            "materialized view m", "function one()", "trigger touch", "line 4 cannot go online");
    assertThat(refused.at("/error/hint"))
        .contains("Drop what depends", "disable it before the UPDATE");

    String wayOn =
        "DROP MATERIALIZED VIEW m; DROP FUNCTION one; ALTER TABLE orders DISABLE TRIGGER touch;"
            + FILL
            + "; ALTER TABLE orders ENABLE TRIGGER touch;"
            + dependents;
    fleet.apply(Shop.BIG + wayOn, "--online").assertCommitted();
    Database oracle = Database.oracle();
    Shop.psql(oracle, Shop.SCHEMA + given + wayOn);
    fleet.nodes.forEach(node -> Shop.assertSame(node, oracle, "public"));
  }

  @Test
  void aPartitionedTableGetsBackAForeignKeyThatStoodInTheWay() {
    String given =
        "CREATE TABLE t (a int, c int REFERENCES customers) PARTITION BY LIST (a); CREATE TABLE u PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 1);";
    String change = "ALTER TABLE t ALTER c TYPE bigint;";
    fleet.apply(given).assertCommitted();
    Cli first = fleet.apply(Shop.BIG + change, "--online");
    if (fleet.node(0).major() < 18) {
      assertThat(first.assertAborted().at("/error/hint"))
          .contains("Drop the key in an earlier saga");
      String key = " ADD CONSTRAINT t_c_fkey FOREIGN KEY (c) REFERENCES customers";
      for (String script :
          List.of("ALTER TABLE t DROP CONSTRAINT t_c_fkey", change, "ALTER TABLE u" + key)) {
        fleet.apply(Shop.BIG + script, "--online").assertCommitted();
      }
      fleet.apply("ALTER TABLE t" + key).assertCommitted();
    }
    Database oracle = Database.oracle();
    Shop.psql(oracle, Shop.SCHEMA + given + change);
    fleet.nodes.forEach(node -> Shop.assertSame(node, oracle, "public"));
  }

  @Test
  void manyUpdatesAreOneCopyUpToALimit() {
    String update = "UPDATE orders SET total = total + total - total + 1 WHERE total >= 0;\n";
    fleet.apply(Shop.BIG + WIDEN + ";" + update.repeat(60), "--online").assertCommitted();
    assertThat(fleet.node(0).query("SELECT min(total) FROM orders")).containsExactly("61.25");
    assertThat(
            fleet
                .apply(Shop.BIG + update.repeat(200), "--online")
                .assertAborted()
                .at("/error/message"))
        .contains("too many statements change its rows");
  }

  @Test
  void aChainIsRefusedBeforeItsFirstStepIfALaterOneWouldBe() {
    fleet
        .apply(
            "CREATE VIEW v AS SELECT id FROM orders; CREATE MATERIALIZED VIEW m AS SELECT note FROM orders")
        .assertCommitted();
    String first = Shop.BIG + "DROP VIEW v; COMMIT;\n";
    for (String later :
        List.of(
            WIDEN,
            "UPDATE items SET count = (SELECT 2)",
            "ALTER TABLE items ADD c int; CREATE TABLE kept AS TABLE orders")) {
      assertThat(
              fleet
                  .apply(first + later, "--online", "--steps")
                  .assertAborted()
                  .at("/error/message"))
          .contains(
              "a later step would be refused",
              later.equals(WIDEN) ? "view m depends on it" : "line 3 cannot go online");
      assertThat(fleet.nodes).allMatch(node -> node.has("v"));
    }
    fleet
        .apply(first + "DROP MATERIALIZED VIEW m; COMMIT;" + WIDEN, "--online", "--steps")
        .assertCommitted();
  }

  @Test
  void itRunsPlainlyWhereTheTableIsSmallOrACommentAllowsIt() {
    fleet
        .apply(
            "CREATE TABLE t AS SELECT 1 a, 2 b, 3 c; CREATE MATERIALIZED VIEW m AS SELECT c FROM t")
        .assertCommitted();
    fleet
        .apply("ALTER TABLE t ALTER a TYPE bigint; UPDATE t SET b = 5", "--online")
        .assertCommitted();
    fleet.node(0).byHand("INSERT INTO t SELECT g, g, g FROM generate_series(1, 40000) g");
    String change = "ALTER TABLE t ALTER b TYPE bigint";
    assertThat(
            fleet
                .apply("-- lockstep: online\n" + change)
                .assertAborted("0A000", 2)
                .at("/error/node"))
        .isEqualTo("a");
    fleet.apply("-- lockstep: allow type-change\n" + change, "--online").assertCommitted();
    String file = "SELECT pg_relation_filenode('t')";
    List<String> before = fleet.node(0).query(file);
    fleet.apply("-- lockstep: allow table-rewrite\nVACUUM FULL t", "--online").assertCommitted();
    assertThat(fleet.node(0).query(file)).isNotEqualTo(before);
    assertThat(fleet.nodes)
        .allSatisfy(
            node ->
                assertThat(node.query("SELECT DISTINCT pg_typeof(b) FROM t"))
                    .containsExactly("bigint"));
  }

  @Test
  void aSmallTableIsCopiedIfABigOneRefersToIt() {
    fleet.node(0).byHand("INSERT INTO items (\"order\") SELECT 1 FROM generate_series(1, 30000)");
    assertThat(
            fleet
                .apply("DELETE FROM customers WHERE id = 0;" + WIDEN, "--online")
                .assertAborted()
                .at("/error/message"))
        .contains("table items is big");
    String table = "SELECT 'orders'::regclass::oid";
    List<List<String>> before = fleet.nodes.stream().map(node -> node.query(table)).toList();
    fleet.apply(WIDEN, "--online").assertCommitted();
    assertThat(fleet.node(0).query(table)).isNotEqualTo(before.get(0));
    assertThat(fleet.node(1).query(table)).isEqualTo(before.get(1));
  }

  @Test
  void withStepsAColumnThatIsOnlyIndexedNeedsNoCopy() {
    String table = "SELECT 'orders'::regclass::oid";
    List<String> before = fleet.node(0).query(table);
    fleet
        .apply(
            Shop.BIG + "ALTER TABLE orders ADD c int; CREATE INDEX by_c ON orders (c)",
            "--online",
            "--steps")
        .assertCommitted();
    assertThat(fleet.node(0).query(table)).isEqualTo(before);
    assertThat(fleet.node(0).has("by_c")).isTrue();
  }

  @Test
  void rowSecurityThatAppliesToTheWorkerIsAnObstacle() {
    String owner = Cluster.name("owner");
    fleet.nodes.forEach(
        node ->
            node.execute(
                "CREATE ROLE %1$s ROLE %2$s; GRANT CREATE ON DATABASE %3$s TO %1$s; GRANT CREATE ON SCHEMA public TO %1$s; CREATE TABLE t AS SELECT 1 a; ALTER TABLE t OWNER TO %1$s, ENABLE ROW LEVEL SECURITY"
                    .formatted(owner, Cluster.ROLE, node.name())));
    String role = Shop.BIG + "SET ROLE " + owner + ";";
    fleet
        .apply(role + "ALTER TABLE t ALTER a TYPE bigint, FORCE ROW LEVEL SECURITY", "--online")
        .assertCommitted();
    assertThat(
            fleet
                .apply(role + "ALTER TABLE t ALTER a TYPE numeric", "--online")
                .assertAborted()
                .at("/error/message"))
        .contains("row security would hide its rows");
    fleet
        .apply(
            role
                + "ALTER TABLE t NO FORCE ROW LEVEL SECURITY; COMMIT; ALTER TABLE t ALTER a TYPE numeric; ALTER TABLE t FORCE ROW LEVEL SECURITY",
            "--online",
            "--steps")
        .assertCommitted();
    assertThat(
            fleet
                .node(0)
                .query(
                    "SELECT concat(a, pg_typeof(a), relforcerowsecurity) FROM t, pg_class WHERE oid = t.tableoid"))
        .containsExactly("1numerict");
  }

  @Test
  @Tag("superuser")
  void aPublicationOfAllTablesIsAnObstacle() {
    fleet.node(0).execute("CREATE PUBLICATION everything FOR ALL TABLES");
    assertThat(fleet.apply(Shop.BIG + WIDEN, "--online").assertAborted().at("/error/message"))
        .contains("publication everything is for all tables");
  }

  @Test
  void planSaysWhatIsStagedAndWhichHazardsRemain() throws IOException {
    String file =
        Files.writeString(
                Cluster.folder(),
                FILL + ";\nCREATE INDEX ON orders (c);\nUPDATE items SET count = (SELECT 2);")
            .toString();
    assertThat(Cli.run("plan", file).out())
        .contains("Or give --online")
        .doesNotContain("line 1 stages");
    assertThat(Cli.run("plan", "--json", file).json().path("hazards").findValuesAsText("online"))
        .containsExactly("true", "true", "true", "false", "false");
    Cli online = Cli.run("plan", "--online", "--fail-on", "blocking-index", file);
    assertThat(online.exit()).isZero();
    assertThat(online.out())
        .contains("line 1 stages a copy of the table")
        .contains("whole-table-update at line 3")
        .doesNotContain("at line 1:", "at line 2:");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-- lockstep: online~-- +goose Up~",
        "\uFEFF-- Lockstep: ONLINE\r~\r~-- migrate:up\r~",
        "--liquibase formatted sql~-- lockstep: online~--changeset a:1~"
      })
  void aCommentAboveAToolsMarkerCounts(String head) {
    Path folder =
        Folders.of(
            "001_wider.sql | "
                + head
                + "SET lockstep.big_table = 0; ALTER TABLE orders ALTER id TYPE bigint;");
    String table = "SELECT 'orders'::regclass::oid";
    List<String> before = fleet.node(0).query(table);
    assertThat(fleet.run("migrate", folder.toString()).at("/state")).isEqualTo("applied");
    assertThat(fleet.node(0).query(table)).as("it was copied").isNotEqualTo(before);
  }
}
