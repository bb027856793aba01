package dev.lockstep.capture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Database;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.wire.Wiretap;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/**
 * The driver sends many requests before it reads an answer, pauses portals, and binds binary
 * values.
 */
class WiretapTest {
  private final Database database = Database.oracle();

  private Connection connect(Wiretap tap) throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://127.0.0.1:"
            + tap.port("only")
            + "/"
            + database.name()
            + "?prepareThreshold=-1",
        "postgres",
        "");
  }

  private static List<String> told(Wiretap tap, String table) {
    assertThat(tap.recording.flaw()).isEmpty();
    return tap.recording.statements().stream()
        .filter(sent -> sent.sql.names().contains(table))
        .map(
            sent ->
                ClientSql.verb(sent.sql)
                    + " "
                    + sent.fate()
                    + " "
                    + sent.rows()
                    + " "
                    + sent.count())
        .toList();
  }

  @Test
  void pairsEachAnswerWithItsStatementAfterAnErrorInABatch() throws Exception {
    database.execute("CREATE TABLE item (id int PRIMARY KEY)");
    Wiretap tap = new Wiretap(Ports.loopback(database.server().port()), Map.of());
    try (tap;
        Connection client = connect(tap)) {
      client.setAutoCommit(false);
      try (PreparedStatement insert = client.prepareStatement("INSERT INTO item VALUES (?)")) {
        for (int id : List.of(1, 1, 2)) {
          insert.setInt(1, id);
          insert.addBatch();
        }
        assertThatThrownBy(insert::executeBatch).hasMessageContaining("duplicate key");
      }
      client.rollback();
      assertThatThrownBy(() -> Database.execute(client, "SELEC item"))
          .hasMessageContaining("syntax error");
      client.rollback();
      Database.execute(client, "INSERT INTO item SELECT generate_series(1, 5)");
      try (PreparedStatement select = client.prepareStatement("SELECT id FROM item")) {
        select.setFetchSize(2);
        ResultSet row = select.executeQuery();
        while (row.next()) {
          Database.execute(client, "SELECT 1");
        }
      }
      client.commit();
    }
    assertThat(told(tap, "item"))
        .containsExactly(
            "insert ROLLED_BACK 0 1",
            "insert FAILED 0 -1",
            "insert COMMITTED 0 5",
            "select COMMITTED 5 -1");
  }

  @Test
  void tellsAnotherCountAndRecordsTheTrueOne() throws Exception {
    database.execute("CREATE TABLE item (id int)");
    Wiretap tap = new Wiretap(Ports.loopback(database.server().port()), Map.of(1, 500L));
    try (tap;
        Connection client = connect(tap);
        PreparedStatement update = client.prepareStatement("UPDATE item SET id = 1")) {
      assertThat(List.of(update.executeUpdate(), update.executeUpdate(), update.executeUpdate()))
          .containsExactly(0, 500, 0);
    }
    assertThat(told(tap, "item")).hasSize(3).containsOnly("update COMMITTED 0 0");
  }
}
