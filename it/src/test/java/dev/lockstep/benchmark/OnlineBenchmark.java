package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.net.URI;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A million rows, or as many as the property lockstep.rows says, are changed under writes. All
 * times are in milliseconds.
 */
class OnlineBenchmark {
  private static final int ROWS = Integer.getInteger("lockstep.rows", 1_000_000);

  private static final String SCHEMA =
      """
      CREATE TABLE customers (id int PRIMARY KEY);
      CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers, total numeric(10, 2) NOT NULL, note text);
      CREATE INDEX ON orders (customer);
      CREATE TABLE items (id serial PRIMARY KEY, "order" int REFERENCES orders);
      CREATE VIEW totals AS SELECT customer, total FROM orders;
      CREATE TABLE audit (id bigserial PRIMARY KEY, was jsonb);
      CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit (was) VALUES (to_jsonb(OLD)); RETURN NULL; END';
      CREATE TRIGGER audit AFTER DELETE ON orders FOR EACH ROW EXECUTE FUNCTION audit()
      """;

  enum Change {
    NEW_COLUMN(
        """
        ALTER TABLE orders ADD cents bigint DEFAULT 0;
        UPDATE orders SET cents = total * 100;
        ALTER TABLE orders ALTER cents SET NOT NULL;
        CREATE INDEX ON orders (cents);
        """),
    WIDER_KEY("ALTER TABLE orders ALTER id TYPE bigint");

    final String script;

    Change(String script) {
      this.script = script;
    }
  }

  private record Timing(double whole, double worstStall) {}

  @AutoClose private final Bench bench = new Bench();

  @ParameterizedTest
  @EnumSource(Change.class)
  void aChangeUnderWrites(Change change) {
    Timing plain = directly(change.script);
    for (String mode : List.of("two-phase", "leased")) {
      // The second node is empty, as a new shard would be.
      List<Database> nodes = bench.nodes(2, 2);
      Remote fleet = warm(nodes, mode);
      load(nodes.get(0));
      Timing online =
          underWrites(
              nodes.get(0),
              () -> fleet.apply(change.script, "--online", "--commit", mode).assertCommitted());
      String what = change + ", " + mode + ": ";
      report(
          what + "the whole change with --online",
          online.whole(),
          "the plain script",
          plain.whole());
      report(
          what + "worst stall with --online",
          online.worstStall(),
          "the plain script",
          plain.worstStall());
      bench.stopServer();
      if (change == Change.WIDER_KEY && mode.equals("leased")) {
        repack(nodes.get(0), online);
      }
    }
  }

  /**
   * The loop is the least that any batches cost: it runs inside PostgreSQL, knows the keys, and
   * keeps no cursor.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "UPDATE orders o SET note = upper(note) WHERE true",
        "UPDATE orders o SET total = total + c.id % 7 FROM customers c WHERE c.id = o.customer AND (c.id % 2 = 0 OR total > 500)"
      })
  void aBackfillUnderWrites(String statement) {
    Timing plain = directly(statement);
    Timing loop =
        directly(
            "DO $$ BEGIN FOR low IN 0.."
                + ROWS
                + " BY 10000 LOOP SET LOCAL synchronous_commit = off; "
                + statement
                + " AND o.id > low AND o.id <= low + 10000; COMMIT; END LOOP; END $$");
    List<Database> nodes = bench.nodes(2, 2);
    Remote fleet = warm(nodes, "auto");
    load(nodes.get(0));
    Timing backfill =
        underWrites(
            nodes.get(0), () -> fleet.apply("-- lockstep: batch\n" + statement).assertCommitted());
    String what = statement.contains("FROM") ? "a backfill with a join" : "a backfill";
    report(what, backfill.whole(), "the plain statement", plain.whole());
    report(what, backfill.whole(), "a bare loop", loop.whole());
    report(
        "worst stall of " + what, backfill.worstStall(), "the plain statement", plain.worstStall());
  }

  private Timing directly(String script) {
    Database node = bench.nodes(1, 1).get(0);
    node.execute(SCHEMA);
    load(node);
    return underWrites(node, () -> node.execute(script));
  }

  /** It makes the same copy, but can change no type. */
  private static void repack(Database node, Timing online) {
    if (node.query("SELECT 1 FROM pg_available_extensions WHERE name = 'pg_repack'").isEmpty()) {
      System.out.println("Benchmark: pg_repack is not installed");
      return;
    }
    node.execute("CREATE EXTENSION pg_repack");
    node.byHand("VACUUM ANALYZE", "CHECKPOINT");
    String program = Cluster.programs().resolve("pg_repack").toString();
    URI address = URI.create(node.url());
    String[] command = {
      program,
      "--no-order",
      "--table=orders",
      "--username=postgres",
      "--host=" + address.getHost(),
      "--port=" + address.getPort(),
      node.name()
    };
    Timing repack = underWrites(node, () -> Bench.process(command));
    report(
        "WIDER_KEY: the whole change with --online", online.whole(), "pg_repack", repack.whole());
    report(
        "WIDER_KEY: worst stall with --online",
        online.worstStall(),
        "pg_repack",
        repack.worstStall());
  }

  /** The saga is held, so its log is being replayed meanwhile. The two tables take turns. */
  @Test
  void writesWhileTheyAreCaptured() throws SQLException {
    List<Database> nodes = bench.nodes(1, 1);
    Database free = bench.nodes(1, 1).get(0);
    Remote fleet = warm(nodes, "two-phase");
    free.execute(SCHEMA);
    List.of(nodes.get(0), free).forEach(OnlineBenchmark::load);
    fleet.awaitStatus(
        fleet.submit(Change.WIDER_KEY.script, "--online", "--hold"), "/state", "held");
    for (int rows : List.of(1, 10_000)) {
      List<Double> captured = new ArrayList<>();
      List<Double> without = new ArrayList<>();
      for (int turn = 0; turn < 7; turn++) {
        without.add(rowsASecond(free, rows, turn));
        captured.add(rowsASecond(nodes.get(0), rows, turn));
        Wait.until("the log is replayed", () -> !nodes.get(0).isRunning("catch_up"));
      }
      report(
          "rows a second in updates of " + rows + ", captured",
          Bench.median(captured),
          "without",
          Bench.median(without));
    }
  }

  private static double rowsASecond(Database node, int rows, int seed) throws SQLException {
    Random random = new Random(seed);
    int statements = rows == 1 ? 20_000 : 10;
    try (Connection application = node.connect();
        var update =
            application.prepareStatement(
                "UPDATE orders SET total = total + 1 WHERE id BETWEEN ? AND ?")) {
      Database.execute(application, "SET synchronous_commit = off");
      double took =
          millis(
              () -> {
                for (int i = 0; i < statements; i++) {
                  int first = 1 + random.nextInt(ROWS - rows);
                  update.setInt(1, first);
                  update.setInt(2, first + rows - 1);
                  update.executeUpdate();
                }
              });
      return 1000.0 * statements * rows / took;
    }
  }

  private Remote warm(List<Database> nodes, String mode) {
    Remote fleet = bench.serveApart(nodes);
    fleet.apply(SCHEMA).assertCommitted();
    for (int i = 0; i < 20; i++) {
      fleet.apply("SELECT 1", "--commit", mode).assertCommitted();
    }
    return fleet;
  }

  private static void load(Database node) {
    node.byHand(
        "INSERT INTO customers SELECT generate_series(0, 49999)",
        "INSERT INTO orders (customer, total, note) SELECT g % 50000, g % 1000, md5(g::text) FROM generate_series(1, "
            + ROWS
            + ") g",
        "INSERT INTO items (\"order\") SELECT g FROM generate_series(1, " + ROWS + ", 10) g",
        "VACUUM ANALYZE",
        "CHECKPOINT");
  }

  /** Any error of a write fails the benchmark. */
  private static Timing underWrites(Database node, Unchecked.Body change) {
    AtomicReference<Double> whole = new AtomicReference<>();
    List<Double> writes = new ArrayList<>();
    Random random = new Random(1);
    Unchecked.together(
        List.of(
            () -> {
              try {
                whole.set(millis(change));
              } finally {
                whole.compareAndSet(null, 0.0);
              }
            },
            () -> {
              try (Connection application = node.connect()) {
                // A wait for the disk is no wait for a lock.
                Database.execute(application, "SET synchronous_commit = off");
                while (whole.get() == null) {
                  int id = 1 + random.nextInt(ROWS);
                  for (String write :
                      List.of(
                          "UPDATE orders SET total = total + 1 WHERE id = " + id,
                          "INSERT INTO orders (customer, total) VALUES (1, 1)",
                          "INSERT INTO items (\"order\") VALUES (" + id + ")")) {
                    writes.add(millis(() -> Database.execute(application, write)));
                  }
                  Thread.sleep(5);
                }
              }
            }));
    return new Timing(whole.get(), Collections.max(writes));
  }
}
