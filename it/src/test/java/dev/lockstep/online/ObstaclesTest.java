package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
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

  /** What is there, the script, and words of its error. */
  private static final String CASES =
      """
      CREATE VIEW v AS SELECT id FROM orders | ALTER TABLE orders ALTER id TYPE bigint | view v depends on the column id
      CREATE TABLE t (a int) | ALTER TABLE t ALTER a TYPE bigint | no primary key
      TRIGGER | FILL | would fire its trigger touch
      ALTER TABLE orders ADD c int | ALTER TABLE orders ADD IF NOT EXISTS c int; UPDATE orders SET c = 1 | has a column c already
      CREATE FUNCTION f() RETURNS int RETURN (SELECT max(id) FROM items) | ALTER TABLE orders ADD c int; UPDATE orders SET c = f() | f is not immutable
      CREATE PUBLICATION p FOR TABLE orders | FILL | publication p
      CREATE TABLE t (a int) PARTITION BY LIST (a) | ALTER TABLE t ADD UNIQUE (a) | without partitions
      CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM to_jsonb(NEW); RETURN NEW; END'; CREATE TRIGGER log AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION log() | FILL | uses the row as a whole
      CREATE FUNCTION one() RETURNS orders LANGUAGE sql AS 'TABLE orders' | ALTER TABLE orders ALTER total TYPE int | one returns its rows
      ALTER TABLE orders ADD CHECK (id > 9) NOT VALID | ALTER TABLE orders ALTER total TYPE int | NOT VALID check orders_id_check
      CREATE DOMAIN d int CHECK (VALUE > 0) | ALTER TABLE orders ADD c d | is a domain
      CREATE TABLE t (k int, a varchar(5)) PARTITION BY LIST (k); CREATE INDEX ON t (a) | ALTER TABLE t ALTER a TYPE varchar(9) | without partitions
      SELECT | FILL + current_setting('port')::int | in the application's sessions
      SELECT | CREATE TABLE IF NOT EXISTS orders (); DELETE FROM items; CREATE INDEX ON orders (note) | cannot go online
      SELECT | UPDATE orders SET total = 1 | allow whole-table-update" above line 2
      SELECT | ALTER TABLE orders ADD c int; UPDATE orders SET c = (SELECT max(id) FROM items) | cannot go online
      SELECT | INSERT INTO customers VALUES (11); ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers | use --steps
      SELECT | ALTER TABLE orders ADD UNIQUE (note) DEFERRABLE | allow blocking-index
      SELECT | ALTER TABLE orders ADD CONSTRAINT small CHECK (total < 5) | check constraint "small" of relation "orders" is violated
      SELECT | FILL WHERE id > 1; ALTER TABLE orders ALTER c SET NOT NULL | column "c" of relation "orders" contains null values
      SELECT | FILL / 2; CREATE UNIQUE INDEX one ON orders (c) | Key (c)=
      SELECT | ALTER TABLE orders ALTER state TYPE int USING state::int | invalid input syntax
      SELECT | ALTER TABLE orders ALTER state TYPE int | cannot be cast automatically
      SELECT | ALTER TABLE orders ADD FOREIGN KEY (id) REFERENCES customers | is not present
      SELECT | ALTER TABLE orders ALTER id TYPE bigint; SELECT 1 / 0 | division by zero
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
      String[] parts = lines.get(i).replace("FILL", FILL).split(" \\| ", -1);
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
  void itRunsPlainlyWhereTheTableIsSmallOrACommentAllowsIt() {
    fleet.apply("CREATE TABLE t AS SELECT 1 a, 2 b, 3 c").assertCommitted();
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
    fleet.node(0).byHand("INSERT INTO items (\"order\") SELECT 1 FROM generate_series(1, 30000)");
    assertThat(
            fleet
                .apply(
                    "DELETE FROM t WHERE a = 0; ALTER TABLE orders ALTER id TYPE bigint",
                    "--online")
                .assertAborted()
                .at("/error/message"))
        .contains("table items is big");
    assertThat(fleet.nodes)
        .allSatisfy(node -> assertThat(node.columns("t")).containsExactly("c", "a", "b"));
  }

  @Test
  void stepsLetAStatementGoOnlineAfterOneThatIsInItsWay() {
    fleet
        .apply(
            Shop.BIG
                + "CREATE TYPE mood AS ENUM ('fine'); ALTER TABLE orders ADD mood mood; UPDATE orders SET mood = 'fine'",
            "--online",
            "--steps")
        .assertCommitted();
    assertThat(fleet.node(1).query("SELECT DISTINCT mood FROM orders")).containsExactly("fine");
  }

  @Test
  void aTypeChangeFiresNoTriggerOrIsRefused() {
    fleet.apply(TRIGGER).assertCommitted();
    Cli result = fleet.apply(Shop.BIG + "ALTER TABLE orders ALTER total TYPE float", "--online");
    if (Cluster.ROLE.equals("postgres")) {
      result.assertCommitted();
    } else {
      assertThat(result.assertAborted().at("/error/message"))
          .contains("may set session_replication_role");
    }
    assertThat(fleet.node(0).query("SELECT count(*) FROM orders WHERE note = 'touched'"))
        .containsExactly("0");
  }

  @Test
  void aTriggerThatWasDisabledMeanwhileAbortsTheSaga() {
    String id = Shop.hold(fleet, FILL);
    fleet
        .node(0)
        .byHand(
            "ALTER TABLE orders DISABLE TRIGGER USER",
            "INSERT INTO orders DEFAULT VALUES",
            "ALTER TABLE orders ENABLE TRIGGER USER");
    assertThat(Shop.approve(fleet, id).assertAborted().at("/error/message"))
        .contains("cannot be trusted");
  }

  @Test
  void planSaysWhatIsStagedAndWhichHazardsRemain() throws IOException {
    String file =
        Files.writeString(
                Cluster.folder(),
                FILL + ";\nCREATE INDEX ON orders (c);\nUPDATE items SET count = 2;")
            .toString();
    assertThat(Cli.run("plan", file).out())
        .contains("Or give --online")
        .doesNotContain("line 1 stages");
    assertThat(Cli.run("plan", "--json", file).json().path("hazards").findValuesAsText("online"))
        .containsExactly("true", "true", "true", "false", "false");
    Cli online = Cli.run("plan", "--online", "--fail-on", "blocking-index", file);
    assertThat(online.exit()).isZero();
    assertThat(online.out())
        .contains("line 1 stages a fill of c", "line 2 stages an index")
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
    assertThat(fleet.run("migrate", folder.toString()).at("/state")).isEqualTo("applied");
    assertThat(fleet.node(0).columns("orders")).last().isEqualTo("id");
  }

  @Test
  void aLaterFileThatGoesByPositionIsRefusedBeforeAnyRuns() {
    Path folder =
        Folders.of(
            "V1__wider.sql | ALTER TABLE customers ALTER id TYPE bigint\nV2__seed.sql | INSERT INTO customers VALUES (11, '12')");
    fleet
        .run("migrate", "--online", folder.toString())
        .assertStopped(2, "order of the columns of customers");
    assertThat(fleet.node(0).columns("customers")).containsExactly("id", "name");
  }
}
