package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.PGConnection;

/**
 * Applications write while a change is staged and committed. Their writes are then repeated on an
 * oracle, where the script runs plainly.
 */
@Tag("postgres")
class ConcurrentWritesTest {
  private static final int ROWS = 12_000;
  private static final String GIVEN =
      Shop.SCHEMA
          + "INSERT INTO orders (customer, total, state, note) SELECT 1, g % 900 + 1, 'open', g FROM generate_series(251, 12000) g;"
          + "CREATE VIEW totals AS SELECT customer, total FROM orders; ALTER TABLE orders ADD UNIQUE (note);"
          + "ALTER TABLE items DROP CONSTRAINT items_order_fkey, ADD FOREIGN KEY (\"order\") REFERENCES orders ON UPDATE CASCADE ON DELETE CASCADE;"
          + "GRANT ALL ON orders, items, totals TO PUBLIC;";

  /** A write gives the same rows before and after each of these. */
  private static final List<String> SCRIPTS =
      List.of(
          """
          ALTER TABLE orders ALTER id TYPE bigint, ADD cents bigint GENERATED ALWAYS AS (total * 100) STORED;
          ALTER TABLE items ALTER "order" TYPE bigint;
          ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers;
          CREATE INDEX ON orders (cents);
          """,
          // The key may not come through this, so the rows are known by their places.
          "ALTER TABLE orders ALTER id TYPE bigint USING id + 0, ALTER state TYPE varchar(8);");

  @ParameterizedTest
  @CsvSource({"0, 0", "2, 1"})
  void noWriteIsLostOrFails(int server, int script) throws Exception {
    try (Fleet fleet = Fleet.on(server)) {
      fleet.apply(GIVEN).assertCommitted();
      List<String> writes = writeDuring(fleet, SCRIPTS.get(script), script);
      Database oracle = Database.oracle();
      Shop.psql(oracle, GIVEN + String.join("\n", writes) + SCRIPTS.get(script));
      Shop.assertSame(fleet.node(0), oracle, "public");
    }
  }

  @Test
  @Tag("superuser")
  void aSubscriberEndsLevelAndCannotBeCopiedItself() throws Exception {
    try (LocalPostgres primary =
            Cluster.startServer(Cluster.folder(), Ports.free(), true, "wal_level=logical");
        Fleet fleet = new Fleet(List.of(Database.create(primary)));
        Fleet subscribers = Fleet.on(1)) {
      Database node = fleet.node(0);
      Database subscriber = subscribers.node(0);
      fleet.startWorker(0);
      fleet.apply(GIVEN + "CREATE PUBLICATION p FOR TABLE orders").assertCommitted();
      subscriber.byHand(
          "CREATE TABLE orders (id bigint PRIMARY KEY, customer int, total numeric, state text, note text)");
      subscriber.execute(
          "CREATE SUBSCRIPTION s CONNECTION '" + node.urlAs("postgres") + "' PUBLICATION p");
      try {
        Wait.until(
            "it streams",
            () -> subscriber.query("SELECT srsubstate FROM pg_subscription_rel").contains("r"));
        var unused = writeDuring(fleet, SCRIPTS.get(0), 7);
        String rows =
            "SELECT md5(string_agg(concat_ws(' ', id, customer, total, state, note), ',' ORDER BY id)) FROM orders";
        Wait.untilAsserted(() -> assertThat(subscriber.query(rows)).isEqualTo(node.query(rows)));
        assertThat(
                subscribers
                    .apply(Shop.BIG + "VACUUM FULL orders", "--online")
                    .assertAborted()
                    .at("/error/message"))
            .contains("is subscribed to");
      } finally {
        subscriber.execute("DROP SUBSCRIPTION s");
      }
    }
  }

  /** Two writers have rows of their own, so the order between them does not matter. */
  private static List<String> writeDuring(Fleet fleet, String script, long seed) {
    Database node = fleet.node(0);
    AtomicBoolean over = new AtomicBoolean();
    List<List<String>> writes = List.of(new ArrayList<>(), new ArrayList<>());
    List<Unchecked.Body> parties = new ArrayList<>();
    parties.add(
        () -> {
          try {
            fleet.apply(Shop.BIG + script, "--online").assertCommitted();
          } finally {
            over.set(true);
          }
        });
    for (int writer = 0; writer < writes.size(); writer++) {
      int own = writer;
      Random random = new Random(seed * 2 + writer);
      boolean merges = node.major() >= 15;
      parties.add(
          () -> {
            try (Connection application = node.connect()) {
              for (int more = 20; more > 0; more -= over.get() ? 1 : 0) {
                String write = write(random, own, writes.get(own).size(), merges);
                send(application, write);
                writes.get(own).add(write);
              }
            }
          });
    }
    Unchecked.together(parties);
    return writes.stream().flatMap(List::stream).toList();
  }

  private static void send(Connection application, String write) throws Exception {
    if (write.startsWith("COPY")) {
      List<String> lines = write.lines().toList();
      application
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn(lines.get(0), new StringReader(lines.get(1)));
    } else if (write.contains("SERIALIZABLE")) {
      retrying(application, write);
    } else {
      Database.execute(application, write);
    }
  }

  /**
   * As every application must that asks for this level. Only the swap can fail it, so once is
   * enough.
   */
  private static void retrying(Connection application, String write) throws SQLException {
    try {
      Database.execute(application, write);
    } catch (SQLException e) {
      assertThat(e.getMessage()).contains("snapshot is older than an online change");
      Database.execute(application, "ROLLBACK; " + write);
    }
  }

  /** A writer's rows are those whose keys have its parity. Only the first is ever serializable. */
  private static String write(Random random, int writer, int number, boolean merges) {
    int old = 2 * (1 + random.nextInt((random.nextBoolean() ? 250 : ROWS) / 2 - 1)) + writer;
    int fresh = 2 * (ROWS + number) + writer;
    String row = " WHERE id = " + old + ";";
    String columns = " orders (id, customer, total, note)";
    String values =
        " VALUES (%d, 1, 5, 'n%d')".formatted(random.nextBoolean() ? old : fresh, fresh);
    String update = "UPDATE orders SET total = total + 1" + row;
    return switch (random.nextInt(11)) {
      case 0 ->
          "INSERT INTO"
              + columns
              + values
              + " ON CONFLICT (id) DO UPDATE SET total = orders.total + 1;";
      case 1 -> "UPDATE orders SET id = -" + fresh + row;
      case 2 -> "DELETE FROM orders" + row;
      case 3 -> "COPY" + columns + " FROM stdin;\n%d\t2\t7\tc%d\n\\.\n".formatted(fresh, fresh);
      case 4 ->
          "INSERT INTO items (id, \"order\") OVERRIDING SYSTEM VALUE SELECT "
              + fresh
              + ", id FROM orders"
              + row;
      case 5 ->
          !merges
              ? update
              : "MERGE INTO orders o USING ("
                  + values
                  + ") s (id, customer, total, note) ON o.id = s.id WHEN MATCHED THEN UPDATE SET state = 'paid'"
                  + " WHEN NOT MATCHED THEN INSERT (id, total, note) VALUES (s.id, s.total, s.note);";
      case 6 -> writer > 0 ? update : "BEGIN ISOLATION LEVEL SERIALIZABLE;" + update + "COMMIT;";
      case 7 ->
          Cluster.ROLE.equals("postgres")
              ? "BEGIN; SET LOCAL ROLE pg_monitor; SET LOCAL search_path = pg_temp, public;"
                  + update
                  + "COMMIT;"
              : update;
      case 8 ->
          Cluster.ROLE.equals("postgres")
              ? "BEGIN; SET LOCAL session_replication_role = replica;" + update + "COMMIT;"
              : update;
      case 9 -> "BEGIN; DELETE FROM orders" + row + "ROLLBACK;";
      // A unique value goes from one row to another.
      default ->
          "BEGIN; UPDATE orders SET note = 'm%d' WHERE note = '%d'; UPDATE orders SET note = '%d' WHERE id = %d; COMMIT;"
              .formatted(fresh, old, old, old + 2);
    };
  }
}
