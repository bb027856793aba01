package dev.lockstep.gate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** {@code plan --live} against what the nodes hold, and against the run that follows. */
@Tag("postgres")
@OnBothLogs
class LivePlanTest {
  private static final String FIRST =
      "V1__x.sql | CREATE TABLE orders (id int PRIMARY KEY, status text, total int); CREATE TABLE log (at int)";

  @AutoClose private final Fleet fleet;
  private final Path folder = Folders.of(FIRST);

  LivePlanTest(Layout layout) {
    fleet = layout.fleet(0, 2);
  }

  @BeforeEach
  void fill() {
    assertThat(fleet.run("migrate", folder.toString()).exit()).isZero();
    fleet
        .node(1)
        .byHand(
            "INSERT INTO orders SELECT g, 'NEW', g FROM generate_series(1, 30000) g",
            "ANALYZE orders");
  }

  @Test
  void tellsEachPendingStatementsTableLockWayAndDiskAndChangesNothing() {
    Folders.add(
        folder,
        """
        V2__x.sql | ALTER TABLE orders ADD region text;~-- lockstep: batch~UPDATE orders SET region = status;~CREATE INDEX by_total ON orders (total)
        V3__x.sql | SET work_mem = '8MB';~ALTER TABLE orders ALTER total TYPE bigint;~ALTER TABLE log ALTER at TYPE bigint
        V4__x.sql | CREATE TABLE later (a int);~UPDATE orders SET status = 'x' WHERE total = 7
        """
            .strip());
    String before = fleet.node(1).dump();
    Cli plan = fleet.run("plan", "--live", "--online", folder.toString());
    assertThat(plan.exit()).as(plan.toString()).isZero();
    List<JsonNode> statements =
        plan.json()
            .at("/live/scripts")
            .valueStream()
            .flatMap(script -> script.path("statements").valueStream())
            .toList();
    assertThat(statements)
        .extracting(
            each ->
                Stream.of("line", "table", "node", "rows", "lock", "way")
                    .map(field -> each.path(field).asText("-"))
                    .collect(Collectors.joining(" ")))
        .containsExactly(
            "1 public.\"orders\" b 30000 ACCESS EXCLUSIVE as-written",
            "3 public.\"orders\" b 30000 ROW EXCLUSIVE backfill",
            "4 public.\"orders\" b 30000 SHARE UPDATE EXCLUSIVE staged",
            "2 public.\"orders\" b 30000 ACCESS EXCLUSIVE copy",
            "3 public.\"log\" a 0 ACCESS EXCLUSIVE as-written",
            "1 - - 0 - as-written",
            "2 public.\"orders\" b 30000 ROW EXCLUSIVE as-written");
    assertThat(statements.get(3).path("disk").asText())
        .isEqualTo(fleet.node(1).query("SELECT pg_total_relation_size('orders')").get(0));
    assertThat(statements.get(6).path("rowsChanged").asLong()).isOne();
    assertThat(fleet.node(1).dump()).isEqualTo(before);
    assertThat(fleet.node(1).ledger()).hasSize(1);
    assertThat(fleet.run("migrate", "--online", "--target", "2", folder.toString()).exit())
        .isZero();
    assertThat(statements.get(2).path("disk").asDouble())
        .isCloseTo(
            Double.parseDouble(fleet.node(1).query("SELECT pg_relation_size('by_total')").get(0)),
            withinPercentage(20));
    assertThat(fleet.text("plan", "--live", "--online", folder.toString()).out())
        .contains("V3__x.sql:2", "No node has an obstacle")
        .doesNotContain("V2__x.sql");
  }

  @Test
  void namesEveryObstacleOfEveryFileAtItsLine() {
    fleet.node(1).byHand("CREATE MATERIALIZED VIEW totals AS SELECT total FROM orders");
    Folders.add(
        folder,
        """
        V2__x.sql | SELECT 1;~UPDATE orders SET status = 'new' WHERE status = 'NEW'
        V3__x.sql | ALTER TABLE orders ALTER id TYPE bigint
        V4__x.sql | -- lockstep: batch~UPDATE log SET at = 1
        V5__x.sql | ALTER TABLE orders RENAME TO sales; ALTER TABLE log ADD id int PRIMARY KEY;~-- lockstep: batch~UPDATE log SET at = 1;~DELETE FROM sales WHERE status IS NOT NULL
        """
            .strip());
    Cli plan = fleet.text("plan", "--live", "--online", folder.toString());
    assertThat(plan.exit()).as(plan.toString()).isOne();
    assertThat(plan.out().lines().filter(line -> line.startsWith("Obstacle")))
        .satisfiesExactly(
            line -> assertThat(line).contains("V2__x.sql:2, on b", "about 30,000 rows"),
            line -> assertThat(line).contains("V3__x.sql:1, on b", "totals"),
            line -> assertThat(line).contains("V4__x.sql:2, on a, b", "no key"),
            line -> assertThat(line).contains("V5__x.sql:4, on b"));
    assertThat(
            fleet.text("plan", "--live", "--online", "--report", "github", folder.toString()).out())
        .contains("V2__x.sql,line=2,title=lockstep obstacle");
    assertThat(fleet.run("migrate", "--online", folder.toString()).at("/error/hint"))
        .startsWith("Run it as a backfill");
  }

  @Test
  void findsAMisspeltNameButNoneThatAnEarlierStatementMayBring() {
    Folders.add(
        folder,
        """
        V2__x.sql | UPDATE orders SET stauts = 'new' WHERE id = 1;~ALTER TABLE ordres ADD n int;~DELETE FROM lgo;~CREATE INDEX ON lg (at)
        V3__x.sql | ALTER TABLE orders ADD n int; UPDATE orders SET n = 1 WHERE id = 1; ALTER TABLE IF EXISTS gone ADD n int
        V4__x.sql | DROP TABLE log; CREATE TABLE log (LIKE orders, k serial); UPDATE log SET total = 1; ALTER TABLE log_k_seq OWNER TO CURRENT_USER
        V5__x.sql | DO $$ BEGIN EXECUTE 'CREATE TABLE ma' || 'de ()'; END $$; ALTER TABLE made ADD n int
        """
            .strip());
    Cli plan = fleet.text("plan", "--live", folder.toString());
    assertThat(plan.exit()).as(plan.toString()).isOne();
    assertThat(plan.out().lines().filter(line -> line.startsWith("Obstacle")))
        .satisfiesExactly(
            line -> assertThat(line).contains("V2__x.sql:1", "stauts"),
            line -> assertThat(line).contains("V2__x.sql:2", "ordres"),
            line -> assertThat(line).contains("V2__x.sql:3", "lgo"),
            line -> assertThat(line).contains("V2__x.sql:4", "lg"));
  }

  @Test
  void aTableWithoutAKeyIsToGetOneBeforeItsBackfill() {
    fleet.node(1).byHand("INSERT INTO log SELECT generate_series(1, 50000)");
    String update = "UPDATE log SET at = at + (SELECT 1)";
    assertThat(fleet.apply(update, "--online").at("/error/hint"))
        .startsWith("Give table log a primary key first")
        .contains("Run it as a backfill");
    String backfill = ";\n-- lockstep: batch\n" + update;
    assertThat(
            fleet
                .apply("ALTER TABLE log ADD n int" + backfill)
                .assertAborted()
                .at("/error/message"))
        .contains("none runs", "at line 3", "has no key");
    assertThat(fleet.node(0).columns("log")).doesNotContain("n");
    fleet.apply("ALTER TABLE log ADD id serial PRIMARY KEY" + backfill).assertCommitted();
  }

  @Test
  void aHintForAFileIsOneThatMigrateCanFollow() {
    Folders.add(
        folder, "V2__x.sql | ALTER TABLE log ADD n int;~INSERT INTO log SELECT id FROM orders");
    for (String[] flags :
        List.of(new String[] {"--online"}, new String[] {"--online", "--steps"})) {
      assertThat(
              fleet
                  .run(Cli.join(new String[] {"migrate", folder.toString()}, flags))
                  .at("/error/hint"))
          .startsWith("Move line 2 and what follows it into a later file");
    }
    Folders.add(
        folder,
        "V2__x.sql | ALTER TABLE log ADD n int;\nV3__x.sql | INSERT INTO log SELECT id FROM orders");
    assertThat(fleet.run("migrate", "--online", folder.toString()).exit()).isZero();
  }
}
