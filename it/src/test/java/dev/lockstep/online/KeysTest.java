package dev.lockstep.online;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A fill reaches every row, whatever the table's key is made of, and proves that it has. */
@Tag("postgres")
class KeysTest {
  private static final String EXTENSIONS =
      "CREATE SCHEMA ext; CREATE EXTENSION citext SCHEMA ext; CREATE EXTENSION ltree SCHEMA ext;";
  private static final String WIDEN = "ALTER TABLE u ALTER n TYPE bigint";

  @AutoClose private final Fleet fleet = Fleet.on(0);
  private final Database node = fleet.node(0);

  @ParameterizedTest
  @CsvSource(
      delimiterString = " | ",
      quoteCharacter = '`',
      textBlock =
          """
          a ext.citext PRIMARY KEY | CASE g WHEN 1 THEN 'Zed' ELSE 'user' || g END
          a int, b ext.citext, PRIMARY KEY (a, b) | g % 3, CASE g % 2 WHEN 1 THEN 'Z' ELSE 'u' END || g
          a ext.ltree, b ext.citext, c int, PRIMARY KEY (a, b, c) | ('p.' || g % 5)::ext.ltree, chr(65 + g % 2 * 32 + g % 7), g
          a float8 PRIMARY KEY | 1 + g * 2.0::float8 ^ -52
          """)
  void noValueIsLost(String key, String values) {
    node.byHand(
        EXTENSIONS,
        "CREATE TABLE u (n int, " + key + ")",
        "INSERT INTO u SELECT g, " + values + " FROM generate_series(1, 1000) g");
    fleet.apply("SET extra_float_digits = 0;" + Shop.BIG + WIDEN, "--online").assertCommitted();
    assertThat(node.query("SELECT sum(n) || ' ' || pg_typeof(min(n)) FROM u"))
        .containsExactly("500500 bigint");
  }

  @Test
  void theApplicationCanInsertWhileAKeyOfSuchATypeIsStaged() {
    node.byHand(
        EXTENSIONS,
        "CREATE TABLE u (id serial PRIMARY KEY, n int, path ext.ltree, UNIQUE (n, path))");
    String id = Shop.hold(fleet, WIDEN);
    node.byHand("INSERT INTO u (n, path) VALUES (7, 'x')");
    Shop.approve(fleet, id).assertCommitted();
    assertThat(node.query("SELECT n FROM u")).containsExactly("7");
  }

  @Test
  void aFillThatHasSkippedRowsAbortsTheSaga() throws SQLException {
    node.byHand(
        "CREATE TABLE u (id int PRIMARY KEY, n int)",
        "INSERT INTO u SELECT g, g FROM generate_series(1, 1000) g",
        "CREATE FUNCTION gated(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(n); RETURN n; END'");
    String id;
    try (Connection gate = node.hold("SELECT pg_advisory_xact_lock(500)")) {
      id = fleet.submit(Shop.BIG + WIDEN + " USING gated(n)", "--online");
      fleet.awaitStatus(id, "/nodes/0/build/phase", "filling");
      String place =
          node.query(
                  "SELECT relname FROM pg_class WHERE relkind = 'r' AND relname ~ '^lockstep_tmp'")
              .get(0);
      Wait.until(
          "the fill is at the gate", () -> node.query("SELECT rows FROM " + place).contains("499"));
      node.execute("UPDATE " + place + " SET after = '{600}'");
      node.query(
          "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep'");
      Database.execute(gate, "COMMIT");
    }
    assertThat(fleet.await(id).assertAborted().at("/error/message"))
        .contains("missed 101 of its rows");
    assertThat(node.query("SELECT sum(n) || ' ' || pg_typeof(min(n)) FROM u"))
        .containsExactly("500500 integer");
  }
}
