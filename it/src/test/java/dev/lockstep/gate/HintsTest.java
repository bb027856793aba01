package dev.lockstep.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a hint or a warning says is true, and doing as it says works. */
@Tag("postgres")
class HintsTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      true  | INSERT INTO t (a) VALUES (1)
      true  | INSERT INTO u (a) VALUES (1)
      false | INSERT INTO t VALUES (-1, 1)
      false | SELECT setval('t_id_seq', 500)
      false | SELECT last_value FROM pg_sequences
      false | ALTER TABLE t ALTER id TYPE bigint; ALTER TABLE u ALTER id TYPE bigint
      false | ALTER TABLE u ALTER a TYPE bigint
      false | ALTER SEQUENCE t_id_seq RESTART
      """)
  void warnsOfASequenceOnlyIfARepeatedScriptDrawsFromOne(boolean draws, String script)
      throws SQLException {
    fleet
        .apply(
            "CREATE TABLE t (id serial PRIMARY KEY, a int); CREATE TABLE u (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, a int); CREATE TABLE held (); INSERT INTO t (a) VALUES (1); INSERT INTO u (a) VALUES (1)")
        .assertCommitted();
    fleet.nodes.forEach(
        node -> node.execute("ALTER DATABASE " + node.name() + " SET lockstep.big_table = 1"));
    String id;
    try (Connection holder = fleet.node(1).hold("LOCK held")) {
      id =
          fleet.submit(
              script + "; ALTER TABLE held ADD a int", "--online", "--lock-timeout", "50ms");
      Wait.until("a second round", () -> fleet.run("status", id).json().path("round").asInt() > 1);
      Database.execute(holder, "ROLLBACK");
    }
    assertThat(
            fleet
                .await(id)
                .assertCommitted()
                .json()
                .path("warnings")
                .toString()
                .contains("draws from a sequence"))
        .isEqualTo(draws);
  }

  /** Each script needs something of its own to have committed. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER TYPE mood ADD VALUE 'new';\nINSERT INTO t VALUES ('new');",
        "BEGIN;\nALTER TYPE mood ADD VALUE 'new';\nCOMMIT;\nINSERT INTO t VALUES ('new');",
        "ALTER TYPE mood ADD VALUE 'new';\nSELECT 1;\nINSERT INTO t VALUES (('n' || 'ew')::mood);"
      })
  void aHintNamesStepsOnlyWhereTheyWereNotGivenAndItsWayWorks(String script) {
    fleet.apply("CREATE TYPE mood AS ENUM ('old'); CREATE TABLE t (a mood)").assertCommitted();
    String hint = fleet.apply(script).assertAborted().at("/error/hint");
    assertThat(hint).contains("--steps");
    Matcher cut = Pattern.compile("Put a COMMIT before line (\\d+)").matcher(hint);
    List<String> lines = new ArrayList<>(script.lines().toList());
    if (cut.find()) {
      lines.add(Integer.parseInt(cut.group(1)) - 1, "COMMIT;");
    }
    fleet.apply(String.join("\n", lines), "--steps").assertCommitted();
    assertThat(fleet.nodes).allMatch(node -> node.query("TABLE t").equals(List.of("new")));
  }

  @Test
  void aBlockThatStepsCannotCutIsNotToldToUseThem() {
    fleet.apply("CREATE TYPE mood AS ENUM ('old'); CREATE TABLE t (a mood)").assertCommitted();
    String script = "ALTER TYPE mood ADD VALUE 'new';\n%sINSERT INTO t VALUES ('new');";
    assertThat(
            fleet
                .apply("BEGIN;\n" + script.formatted("") + "\nCOMMIT;", "--steps")
                .assertAborted()
                .at("/error/hint"))
        .contains("Put a COMMIT before line 3")
        .doesNotContain("--steps");
    fleet
        .apply("BEGIN;\n" + script.formatted("COMMIT;\n") + "\nCOMMIT;", "--steps")
        .assertCommitted();
    assertThat(
            fleet
                .apply(
                    "DO $$ BEGIN ALTER TYPE mood ADD VALUE 'odd'; INSERT INTO t VALUES ('odd'); END $$")
                .assertAborted()
                .at("/error/hint"))
        .doesNotContain("--steps", "split", "COMMIT before");
  }
}
