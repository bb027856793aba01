package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;

import dev.lockstep.harness.Database;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * The worst wait of an application that writes to a million rows while they are changed, in
 * milliseconds.
 */
class OnlineBenchmark {
  private static final int ROWS = 1_000_000;
  private static final String SCHEMA =
      """
      CREATE TABLE orders (id serial PRIMARY KEY, customer int, total numeric(10, 2) NOT NULL, note text);
      CREATE INDEX ON orders (customer);
      CREATE TABLE items (id serial PRIMARY KEY, "order" int REFERENCES orders)
      """;

  enum Change {
    BACKFILL(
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

  @AutoClose private final Bench bench = new Bench();

  @ParameterizedTest
  @EnumSource(Change.class)
  void aMillionRowsUnderWrites(Change change) {
    Database direct = bench.nodes(1, 1).get(0);
    direct.execute(SCHEMA);
    load(direct);
    double plain = worstStall(direct, () -> direct.execute(change.script));
    for (String mode : List.of("two-phase", "leased")) {
      // The second node is empty, as a new shard would be.
      List<Database> nodes = bench.nodes(2, 2);
      Remote fleet = bench.serveApart(nodes);
      fleet.apply(SCHEMA).assertCommitted();
      for (int i = 0; i < 20; i++) {
        fleet.apply("SELECT 1", "--commit", mode).assertCommitted();
      }
      load(nodes.get(0));
      double online =
          worstStall(
              nodes.get(0),
              () -> fleet.apply(change.script, "--online", "--commit", mode).assertCommitted());
      report(
          change + ", " + mode + ": worst stall with --online", online, "the plain script", plain);
      bench.stopServer();
    }
  }

  private static void load(Database node) {
    node.byHand(
        "INSERT INTO orders (customer, total, note) SELECT g % 50000, g % 1000, md5(g::text) FROM generate_series(1, "
            + ROWS
            + ") g",
        "INSERT INTO items (\"order\") SELECT g FROM generate_series(1, " + ROWS + ", 10) g",
        "VACUUM ANALYZE",
        "CHECKPOINT");
  }

  /** Any error of a write fails the benchmark. */
  private static double worstStall(Database node, Unchecked.Body change) {
    AtomicBoolean done = new AtomicBoolean();
    List<Double> writes = new ArrayList<>();
    Random random = new Random(1);
    Unchecked.together(
        List.of(
            () -> {
              try {
                System.out.printf(
                    "Benchmark: the next change took %.1f s%n", millis(change) / 1000);
              } finally {
                done.set(true);
              }
            },
            () -> {
              try (Connection application = node.connect()) {
                // A wait for the disk is no wait for a lock.
                Database.execute(application, "SET synchronous_commit = off");
                while (!done.get()) {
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
    return Collections.max(writes);
  }
}
