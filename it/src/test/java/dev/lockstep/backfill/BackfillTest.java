package dev.lockstep.backfill;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Layout;
import dev.lockstep.harness.OnBothLogs;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A backfill's result is that of psql, or it is refused before any row has changed. */
@Tag("postgres")
@OnBothLogs
class BackfillTest {
  static final String BATCH = "-- lockstep: batch 7\n";

  private static final String SHOP =
      """
      CREATE TABLE customer (id int PRIMARY KEY, region text);
      CREATE TABLE orders (id int PRIMARY KEY, customer_id int REFERENCES customer, n int NOT NULL DEFAULT 0, tags int[], parent int REFERENCES orders ON DELETE SET NULL);
      CREATE TABLE items (id int PRIMARY KEY, "order" int REFERENCES orders ON DELETE CASCADE);
      CREATE TABLE audit (id int, n int);
      CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (OLD.id, OLD.n); RETURN NULL; END';
      CREATE TRIGGER audit AFTER UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION audit();
      CREATE VIEW open_orders AS SELECT * FROM orders WHERE n = 0;
      CREATE FUNCTION region_of(who int) RETURNS text LANGUAGE plpgsql STABLE AS 'BEGIN RETURN (SELECT region FROM customer WHERE id = $1); END';
      CREATE FUNCTION open_count() RETURNS bigint LANGUAGE sql STABLE BEGIN ATOMIC SELECT count(*) FROM open_orders; END;
      CREATE FUNCTION rank_of(int) RETURNS bigint LANGUAGE plpgsql STABLE AS 'DECLARE r bigint; BEGIN r := open_count(); RETURN r; END';
      CREATE FUNCTION anything(q text) RETURNS int LANGUAGE plpgsql AS 'DECLARE r int; BEGIN EXECUTE q INTO r; RETURN r; END';
      CREATE FUNCTION ticket() RETURNS int LANGUAGE sql AS 'SELECT 1';
      INSERT INTO customer SELECT g, 'r' || g % 3 FROM generate_series(1, 9) g;
      INSERT INTO orders SELECT g, nullif(g % 10, 0), g % 4, '{0,0}' FROM generate_series(1, 100) g;
      INSERT INTO items SELECT g, g FROM generate_series(1, 100, 3) g;
      """;

  @AutoClose private final Fleet fleet;

  BackfillTest(Layout layout) {
    fleet = layout.fleet(0, 2);
  }

  @Test
  void givesTheRowsThatPsqlGivesAndFiresEachTriggerOnce() throws IOException {
    String script =
        SHOP
            + """
        ALTER TABLE orders ADD region text;
        -- lockstep: batch 7
        UPDATE orders o SET region = c.region FROM customer c WHERE c.id = o.customer_id;
        -- LOCKSTEP: Batch -- they have no customer\r
        update orders set region = 'none', n = n + ticket() where region is null or n = 3 -- a remark
          RETURNING *;
        ALTER TABLE orders ALTER region SET NOT NULL;
        -- lockstep: batch 7
        WITH few AS (SELECT id FROM customer WHERE id < 4) UPDATE ONLY public.orders SET (n, tags[2]) = (SELECT n * 2, length(region_of(customer_id))) WHERE customer_id IN (TABLE few);
        SET search_path = pg_catalog, public;
        -- lockstep: batch 1
        DELETE FROM orders USING customer WHERE customer.id = customer_id AND customer.id = 5 OR NOT EXISTS (SELECT FROM items WHERE "order" = orders.id) AND n = 1;
        -- lockstep: batch 7
        UPDATE orders SET n = n + 1;
        -- lockstep: batch 7
        UPDATE orders SET n = n + 1;
        """;
    Cli result = fleet.apply(script).assertCommitted();
    assertThat(result.json().path("warnings")).isEmpty();
    assertThat(result.at("/backfill")).isEqualTo("done");
    Database oracle = Database.oracle();
    oracle.psql(Files.writeString(Cluster.folder(), script));
    assertThat(fleet.nodes)
        .allSatisfy(
            node -> {
              assertThat(node.contents("public")).isEqualTo(oracle.contents("public"));
              assertThat(
                      node.query(
                          "SELECT max(rows) FROM (SELECT count(*) AS rows FROM orders GROUP BY xmin::text) batches"))
                  .containsExactly("7");
              assertThat(node.query("TABLE lockstep.backfills")).isEmpty();
            });
  }

  /** In each table the keys are hard to order, to print or to compare. */
  @Test
  void meetsEachRowOnceWhateverItsKey() {
    List<String> keys =
        """
        uuid > md5(g::text)::uuid
        text COLLATE "C" > repeat(E'\\'\\\\ü\\n', g % 3) || g
        char(5) > g
        float8 > 1 + g * 2.3e-16
        numeric > g / 7.0
        timestamptz > '2020-10-25 00:59:59.99998Z'::timestamptz + g * interval '1 microsecond'
        interval > make_interval(days=>-g, hours=>g)
        bytea > int4send(g)
        inet > '10.0.0.0'::inet + g
        int[] > ARRAY[g % 3, NULL, g]
        jsonb > jsonb_build_object('a', g)
        int4range > int4range(g % 5, g + 9)
        bit(8) > g::bit(8)
        far.pair > ROW(g % 2, g)::far.pair
        far.citext > CASE g % 2 WHEN 0 THEN 'a' ELSE 'A' END || g
        far.checked > ('l' || g)::far.label
        """
            .lines()
            .toList();
    StringBuilder schema =
        new StringBuilder(
            "CREATE SCHEMA far; CREATE EXTENSION citext SCHEMA far; CREATE TYPE far.pair AS (a int, b int); CREATE TYPE far.label AS ENUM ("
                + IntStream.rangeClosed(1, 40)
                    .mapToObj(i -> "'l" + (41 - i) + "'")
                    .collect(Collectors.joining(", "))
                + "); CREATE DOMAIN far.checked AS far.label;");
    List<String> tables = new ArrayList<>();
    for (String key : keys) {
      String table = "k" + tables.size();
      tables.add(table);
      schema.append(
          "CREATE TABLE "
              + table
              + " (k "
              + key.replace(
                  " > ", " PRIMARY KEY, n int DEFAULT 0); INSERT INTO " + table + " SELECT ")
              + " FROM generate_series(1, 40) g;");
    }
    schema.append(
        """
        CREATE TABLE pairs (a int, "B c" text, d int, n int DEFAULT 0, PRIMARY KEY (a, "B c", d));
        INSERT INTO pairs SELECT g / 25, g / 4 % 3, g FROM generate_series(1, 40) g;
        CREATE TABLE mixed (a far.citext, b int, n int DEFAULT 0, PRIMARY KEY (a, b));
        INSERT INTO mixed SELECT (ARRAY['a', 'A', 'b', 'B'])[1 + g % 4], g FROM generate_series(1, 40) g;
        CREATE TABLE indexed (a text NOT NULL, b int NOT NULL, n int DEFAULT 0);
        CREATE UNIQUE INDEX ON indexed (a text_pattern_ops, b DESC) INCLUDE (n);
        INSERT INTO indexed SELECT g % 3, g FROM generate_series(1, 40) g;
        CREATE TABLE parted (id int, day int, n int DEFAULT 0, PRIMARY KEY (id, day)) PARTITION BY HASH (day);
        CREATE TABLE parted_0 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE parted_1 PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        INSERT INTO parted SELECT g / 2, g FROM generate_series(1, 40) g;
        CREATE TABLE parent (id int PRIMARY KEY, n int DEFAULT 0);
        CREATE TABLE heir () INHERITS (parent);
        INSERT INTO parent SELECT generate_series(1, 20);
        INSERT INTO heir SELECT g / 2 FROM generate_series(1, 20) g;
        """);
    tables.addAll(List.of("pairs", "mixed", "indexed", "parted", "parent"));
    fleet.apply(schema.toString()).assertCommitted();
    fleet
        .apply(
            "SET extra_float_digits = 0; SET intervalstyle = sql_standard; SET timezone = 'Europe/Oslo';\n"
                + tables.stream()
                    .map(table -> BATCH + "UPDATE " + table + " SET n = n + 1;\n")
                    .collect(Collectors.joining()))
        .assertCommitted();
    for (String table : tables) {
      assertThat(
              fleet
                  .node(0)
                  .query(
                      "SELECT concat_ws(' ', count(*), min(n), max(n), count(DISTINCT xmin::text) >= 6) FROM "
                          + table))
          .as(table)
          .containsExactly("40 1 1 t");
    }
  }

  @Test
  void refusesWhatWouldMeanSomethingElseInBatches() {
    fleet
        .apply(
            SHOP
                + """
        CREATE TABLE moving (id int PRIMARY KEY, n int);
        CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := NEW.id + 1000; RETURN NEW; END';
        CREATE TRIGGER move BEFORE UPDATE ON moving FOR EACH ROW EXECUTE FUNCTION move();
        INSERT INTO moving VALUES (1, 0);
        CREATE SCHEMA app; CREATE TABLE app.t (id int PRIMARY KEY, n int);
        CREATE FUNCTION app.most() RETURNS int LANGUAGE sql STABLE SET search_path = app AS 'SELECT max(n) FROM t';
        CREATE FUNCTION returned() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN max(n) FROM orders; END';
        CREATE FUNCTION assigned() RETURNS int LANGUAGE plpgsql STABLE AS 'DECLARE v int; BEGIN v := max(n) FROM orders; RETURN v; END';
        CREATE VIEW lucky AS SELECT id FROM customer ORDER BY random() LIMIT 3;
        CREATE TABLE budget AS SELECT 5 AS rest; CREATE TABLE spent (id int PRIMARY KEY, n int); INSERT INTO spent SELECT generate_series(1, 9);
        CREATE FUNCTION spend() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN EXECUTE 'UPDATE budget SET rest = rest - 1'; RETURN NULL; END$$;
        CREATE CONSTRAINT TRIGGER spend AFTER UPDATE ON spent INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION spend();
        CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE spent SET n = 0 WHERE id = OLD.id + 1; RETURN NULL; END';
        CREATE TRIGGER mark AFTER DELETE ON spent FOR EACH ROW EXECUTE FUNCTION mark();
        CREATE TABLE head (id int PRIMARY KEY); CREATE TABLE link (one int REFERENCES head ON DELETE CASCADE, other int);
        INSERT INTO head VALUES (1), (2), (3); INSERT INTO link VALUES (1, 1), (1, 2); CREATE VIEW links AS TABLE link;
        CREATE RULE noted AS ON UPDATE TO customer DO ALSO NOTIFY customers;
        """)
        .assertCommitted();
    List<String> before = fleet.node(0).contents("public");
    """
        UPDATE orders SET id = id + 1000 | it sets id
        UPDATE orders SET (n, id) = (1, -id) | it sets id
        UPDATE audit SET n = 1 | has no key
        UPDATE open_orders SET n = 1 | is no table
        UPDATE orders SET n = (SELECT max(n) FROM public.orders) | reads other rows of orders
        WITH orders AS (TABLE orders) UPDATE public.orders o SET n = (SELECT max(n) FROM orders) | reads other rows of orders
        DELETE FROM orders WHERE id - 1 IN (SELECT id FROM open_orders) | reads other rows of orders
        UPDATE orders SET n = rank_of(id) | calls rank_of, which reads other rows
        UPDATE app.t SET n = app.most() | calls app.most, which reads other rows
        UPDATE orders SET n = returned() | calls returned, which reads other rows
        UPDATE orders SET n = assigned() | calls assigned, which reads other rows
        UPDATE orders SET n = 1 FROM lucky WHERE lucky.id = customer_id | through view lucky
        UPDATE orders SET n = anything('SELECT 1') | cannot tell
        UPDATE orders SET n = (SELECT ticket()) | volatile function ticket
        DELETE FROM orders WHERE parent IS NULL | orders_parent_fkey
        UPDATE moving SET n = 1 | changes the key
        UPDATE spent SET n = rest FROM budget | it reads table budget, which its own triggers
        DELETE FROM spent WHERE id = 3 | a trigger writes further rows of spent
        DELETE FROM head WHERE id IN (SELECT other FROM links) | it reads table link
        DELETE FROM head h USING link l WHERE l.other = h.id | it reads table link
        DELETE FROM head h WHERE EXISTS (SELECT FROM link l WHERE l.one = h.id OR l.other = h.id) | it reads table link
        DELETE FROM head h USING link l WHERE l.one = h.id AND EXISTS (SELECT FROM link WHERE other = h.id) | it reads table link
        UPDATE customer SET region = '' | its rule noted
        UPDATE orders SET absent = 1 | does not exist
        """
        .lines()
        .map(line -> line.split(" \\| ", 2))
        .forEach(
            refused -> {
              Cli result = fleet.apply(BATCH + refused[0]);
              assertThat(
                      result.exit()
                          + " "
                          + result.at("/error/line")
                          + " "
                          + result.at("/error/message"))
                  .as(refused[0])
                  .startsWith("1 2 ")
                  .contains(refused[1]);
            });
    assertThat(fleet.node(0).contents("public")).isEqualTo(before);

    fleet
        .apply(BATCH + "DELETE FROM head WHERE NOT EXISTS (SELECT FROM link WHERE one = id)")
        .assertCommitted();
    assertThat(fleet.node(0).query("TABLE head")).containsExactly("1");
    fleet
        .apply(BATCH + "DELETE FROM head h USING link AS l WHERE h.id = l.one AND other = 2")
        .assertCommitted();
    assertThat(fleet.node(0).query("TABLE link")).isEmpty();
  }

  @Test
  void aRehearsalThatFailsOnOneNodeChangesNoRowOnAny() {
    counters(fleet, 100);
    fleet.node(1).execute("UPDATE t SET v = 'x' WHERE id = 5");
    Cli failed = fleet.apply(BATCH + "UPDATE t SET n = n + v::int").assertAborted("22P02", 2);
    assertThat(failed.at("/error/message")).contains("(id)=(5)");
    assertThat(failed.at("/summary")).startsWith("Nothing was applied");
    assertThat(fleet.apply(BATCH + "UPDATE t SET n = n + 1", "--dry-run").at("/state"))
        .isEqualTo("rehearsed");
    assertCounts(fleet, "0 100");
  }

  @Test
  void aRowThatFailsLaterStopsItsNodeAloneAndMigrateGoesOnFromThere() {
    counters(fleet, 100);
    fleet.node(1).execute("UPDATE t SET v = 'x' WHERE id = 60");
    String folder =
        Folders.of(
                "V1__x.sql | ALTER TABLE t ADD c int;~-- lockstep: batch 7~UPDATE t~SET n = n + v::int, c = id;~ALTER TABLE t ALTER c SET NOT NULL")
            .toString();
    Cli failed = fleet.run("migrate", folder);
    assertThat(
            failed.exit()
                + " "
                + failed.at("/error/node")
                + failed.at("/error/line")
                + " "
                + failed.at("/error/message"))
        .as(failed.toString())
        .startsWith("1 b3 at the row (id)=(60): ");
    assertThat(counts(fleet.node(0))).containsExactly("1 100");
    assertThat(counts(fleet.node(1))).containsExactly("0 41", "1 59");
    fleet.node(1).execute("UPDATE t SET v = '1' WHERE id = 60");
    fleet.nodes.forEach(node -> node.execute("INSERT INTO t VALUES (101)"));
    Cli mended = fleet.text("migrate", folder);
    assertThat(mended.exit()).as(mended.toString()).isZero();
    assertThat(mended.err() + mended.out()).contains("went on from where");
    assertCounts(fleet, "1 101");
  }

  @Test
  void afterAChangeOfTheStatementOrOfItsColumnTheCommentMustSayWhereToBegin() {
    counters(fleet, 100);
    fleet.nodes.forEach(node -> node.execute("UPDATE t SET v = 'x' WHERE id = 60"));
    String faulty = "UPDATE t SET n = n + v::int";
    String mended = "UPDATE t SET n = n + length(v)";
    assertThat(fleet.apply(BATCH + faulty).assertAborted("22P02", 2).at("/summary"))
        .contains("each node keeps the rows");
    assertThat(fleet.apply(BATCH + mended).assertAborted("55000", 2).at("/error/hint"))
        .contains("batch continue", "batch restart");
    assertCounts(fleet, "0 41", "1 59");
    fleet.apply("-- lockstep: batch continue\n" + mended).assertCommitted();
    assertCounts(fleet, "1 100");

    fleet.apply(BATCH + faulty).assertAborted("22P02", 2);
    fleet
        .apply("ALTER TABLE t DROP n, ADD n int DEFAULT 0; UPDATE t SET v = '1'")
        .assertCommitted();
    fleet.apply(BATCH + faulty).assertAborted("55000", 2);
    fleet.apply("-- lockstep: batch restart\n" + faulty).assertCommitted();
    assertCounts(fleet, "1 100");

    // A statement that does not read the column may meet a row again.
    fleet.apply(BATCH + "UPDATE t SET n = 2 + 0 / (id - 60)").assertAborted("22012", 2);
    fleet.apply(BATCH + "UPDATE t SET n = 3").assertCommitted();
    assertCounts(fleet, "3 100");
    assertThat(fleet.node(0).query("TABLE lockstep.backfills")).isEmpty();
  }

  /**
   * Each time the first 59 rows have been met, and Lockstep must not guess whether they still count
   * as done.
   */
  @Test
  void itAsksAfterAnyChangeThatItsCursorMayNotHaveSurvived() {
    """
    SET lockstep.big_table = 0; ALTER TABLE t ALTER z TYPE bigint | UPDATE t SET n = v::int
    TRUNCATE t; INSERT INTO t SELECT generate_series(1, 100) | UPDATE t SET n = v::int
    ALTER TABLE t RENAME TO u | UPDATE u SET n = n + v::int
    ALTER TABLE t RENAME n TO m | UPDATE t SET m = m + v::int
    SELECT | UPDATE t SET n = v::int, z = (n IS NULL)::int
    ALTER TABLE t ADD g int GENERATED ALWAYS AS (n) STORED | UPDATE t SET n = coalesce(g, 0) + 1
    SELECT | UPDATE t SET n = 1 WHERE id = 60
    """
        .lines()
        .map(line -> line.split(" \\| ", 2))
        .forEach(
            change -> {
              fleet.nodes.forEach(node -> node.execute("DROP TABLE IF EXISTS t, u"));
              fleet
                  .apply(
                      "CREATE TABLE t (id int PRIMARY KEY, n int, v text DEFAULT '1', z int); INSERT INTO t SELECT generate_series(1, 100); UPDATE t SET v = 'x' WHERE id = 60")
                  .assertCommitted();
              fleet.nodes.forEach(node -> node.execute("DELETE FROM lockstep.backfills"));
              fleet.apply(BATCH + "UPDATE t SET n = v::int").assertAborted("22P02", 2);
              fleet.nodes.forEach(node -> node.execute("UPDATE t SET v = '1'"));
              fleet.apply(change[0], "--online").assertCommitted();
              assertThat(fleet.apply(BATCH + change[1]).at("/error/message"))
                  .as(change[0])
                  .contains("59 rows", "cannot tell");
            });
    fleet.apply("ALTER TABLE t RENAME TO u").assertCommitted();
    fleet
        .apply("-- lockstep: batch continue\nUPDATE u SET n = coalesce(n, 0) + 1")
        .assertCommitted();
    fleet.apply("ALTER TABLE u RENAME TO t").assertCommitted();
    assertCounts(fleet, "1 100");
    assertThat(fleet.node(0).query("TABLE lockstep.backfills")).isEmpty();
  }

  @Test
  void aPlainWriteOfItsColumnIsRefusedUnlessItGivesEveryRowANewValue() {
    counters(fleet, 100);
    fleet.node(1).execute("UPDATE t SET v = 'x' WHERE id = 60");
    String count = "UPDATE t SET n = n + v::int";
    fleet.apply(BATCH + count).assertAborted("22P02", 2);
    fleet.apply("UPDATE t SET v = '1'").assertCommitted();
    assertThat(
            fleet.apply(BATCH + "DELETE FROM t WHERE id > 100").assertCommitted().ofNodes("rows"))
        .containsOnly("0");
    fleet.apply(count).assertAborted("55000", 1);
    fleet.apply("DO $$ BEGIN UPDATE t SET n = 7 WHERE id = 1; END $$").assertAborted("55000", 1);
    fleet
        .apply("BEGIN; SAVEPOINT s; UPDATE t SET n = 10; ROLLBACK TO s; COMMIT")
        .assertAborted("55000", 1);
    fleet
        .apply(
            "CREATE FUNCTION n_of(int) RETURNS int STABLE RETURN (SELECT n FROM t WHERE id = $1);\nUPDATE t SET n = n_of(id) + 1")
        .assertAborted("55000", 2);
    assertThat(counts(fleet.node(1))).containsExactly("0 41", "1 59");

    fleet.apply("UPDATE t SET n = 10").assertCommitted();
    fleet.apply(BATCH + count).assertCommitted();
    assertCounts(fleet, "11 100");

    fleet.apply(BATCH + "UPDATE t SET n = n + 1", "--commit", "two-phase").assertAborted();
    assertCounts(fleet, "11 100");
  }

  @Test
  void itYieldsToALockedRowAndMeetsTheRowsThatComeMeanwhile() throws SQLException, IOException {
    counters(fleet, 3000);
    CompletableFuture<Cli> running;
    try (Connection application = fleet.node(0).hold("UPDATE t SET v = 'mine' WHERE id = 2500")) {
      running =
          fleet.applyMeanwhile(
              Files.writeString(Cluster.folder(), "-- lockstep: batch\nUPDATE t SET n = n + 1"));
      Wait.until("it has come to that row", () -> counts(fleet.node(0)).contains("1 2499"));
      Database.execute(
          application,
          "SET lock_timeout = '10s'; UPDATE t SET v = 'mine' WHERE id IN (2499, 2501); INSERT INTO t VALUES (4000); COMMIT");
    }
    running.join().assertCommitted();
    assertThat(counts(fleet.node(0))).containsExactly("1 3001");
    assertThat(fleet.node(0).query("SELECT count(*) FROM t WHERE v = 'mine'")).containsExactly("3");
  }

  @Test
  void itRunsInTheScriptsRole() {
    counters(fleet, 20);
    String role = Cluster.name("filler");
    fleet.nodes.forEach(
        node ->
            node.execute(
                "CREATE ROLE "
                    + role
                    + "; GRANT "
                    + role
                    + " TO "
                    + Cluster.ROLE
                    + "; GRANT SELECT, UPDATE ON t TO "
                    + role));
    fleet
        .apply(
            "SET ROLE " + role + ";\n" + BATCH + "UPDATE t SET v = current_user",
            "--commit",
            "leased")
        .assertCommitted();
    assertThat(fleet.node(0).query("SELECT DISTINCT v FROM t")).containsExactly(role);
  }

  static void counters(Fleet fleet, int rows) {
    fleet
        .apply(
            "CREATE TABLE t (id int PRIMARY KEY, n int DEFAULT 0, v text DEFAULT '1'); INSERT INTO t SELECT generate_series(1, "
                + rows
                + ")")
        .assertCommitted();
  }

  /** Each value of n, with the number of its rows. */
  static List<String> counts(Database node) {
    return node.query("SELECT n || ' ' || count(*) FROM t GROUP BY n ORDER BY n");
  }

  static void assertCounts(Fleet fleet, String... counts) {
    assertThat(fleet.nodes).allSatisfy(node -> assertThat(counts(node)).containsExactly(counts));
  }
}
