package dev.lockstep.online;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Unchecked;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * An application writes while a change is staged, and does the same to an oracle, where the script
 * then runs plainly.
 */
@Tag("postgres")
class ConcurrentWritesTest {
  private static final String ROWS =
      "INSERT INTO orders (customer, total, state, note) SELECT 1, g % 900 + 1, 'open', g FROM generate_series(251, 12000) g";

  private static final String SCRIPT =
      """
      ALTER TABLE orders ADD cents bigint DEFAULT -1;
      UPDATE orders SET cents = cents + total * 100 WHERE state = 'open';
      ALTER TABLE orders ALTER id TYPE bigint, ALTER note TYPE int USING note::int;
      ALTER TABLE items ALTER "order" TYPE bigint;
      ALTER TABLE orders ALTER cents SET NOT NULL, ADD CHECK (cents <> 0);
      CREATE INDEX ON orders (cents);
      """;

  @ParameterizedTest
  @CsvSource({"0, 1", "2, 2"})
  void rowsEndAsIfTheScriptHadRunAtTheCommit(int server, long seed) throws Exception {
    Database oracle = Database.oracle();
    try (Fleet fleet = Fleet.on(server);
        Connection application = fleet.node(0).connect()) {
      fleet.apply(Shop.SCHEMA + ROWS).assertCommitted();
      String id = fleet.submit(Shop.BIG + SCRIPT, "--online", "--hold");
      AtomicBoolean held = new AtomicBoolean();
      List<String> writes = new ArrayList<>();
      Random random = new Random(seed);
      Unchecked.together(
          List.of(
              () -> {
                try {
                  fleet.awaitStatus(id, "/state", "held");
                } finally {
                  held.set(true);
                }
              },
              () -> {
                for (int more = 50; more > 0; more -= held.get() ? 1 : 0) {
                  writes.add(write(random, writes.size()));
                  Database.execute(application, writes.get(writes.size() - 1));
                }
              }));
      Shop.approve(fleet, id).assertCommitted();

      Shop.psql(oracle, Shop.SCHEMA + ROWS + ";" + String.join(";\n", writes) + ";" + SCRIPT);
      Shop.assertSame(fleet.node(0), oracle, "public");
    }
  }

  /** Some move a row behind the fill, or write with ordinary triggers off. */
  private static String write(Random random, int number) {
    String row = " WHERE id = " + (1 + random.nextInt(random.nextBoolean() ? 250 : 12000));
    return switch (random.nextInt(7)) {
      case 0 ->
          "INSERT INTO orders (total, state, note) VALUES ("
              + (1 + random.nextInt(99))
              + ", 'open', '"
              + number
              + "')";
      case 1 -> "UPDATE orders SET total = total + 1, note = '" + number + "'" + row;
      case 2 ->
          "UPDATE orders SET state = CASE state WHEN 'open' THEN 'paid' ELSE 'open' END" + row;
      case 3 -> "DELETE FROM orders" + row;
      case 4 -> "UPDATE orders SET id = -id" + row + " AND id NOT IN (SELECT \"order\" FROM items)";
      case 5 -> "INSERT INTO items (\"order\", count) SELECT id, 2 FROM orders" + row;
      default ->
          Cluster.ROLE.equals("postgres")
              ? "BEGIN; SET LOCAL session_replication_role = replica; UPDATE orders SET total = 5"
                  + row
                  + "; COMMIT"
              : "SELECT";
    };
  }
}
