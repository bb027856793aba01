package dev.lockstep.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * With {@code --online}, a write is refused by the rows that it really reaches, and what hides in a
 * block is judged too.
 */
@Tag("postgres")
class GuardTest {
  private static final String SCHEMA =
      """
      CREATE DOMAIN positive AS int CHECK (VALUE > 0);
      CREATE TABLE big (id int PRIMARY KEY, k int, x int, mail text);
      INSERT INTO big SELECT g, g / 3, NULL, 'U' || g FROM generate_series(1, 30000) g;
      CREATE TABLE dup AS SELECT 1 AS id, x FROM big;
      CREATE TABLE p (id int) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF p DEFAULT; INSERT INTO p SELECT id FROM big;
      CREATE VIEW every AS TABLE big; CREATE SEQUENCE s; CREATE VIEW drawing AS SELECT nextval('s') AS id FROM generate_series(1, 5);
      ANALYZE
      """;
  private static final String SETTINGS =
      "SET lockstep.big_table = 1; SET lockstep.many_rows = 100;\n";

  @AutoClose private final Fleet fleet = Fleet.on(0);

  @BeforeEach
  void fill() {
    fleet.apply(SCHEMA).assertCommitted();
  }

  @Test
  void refusesWhatWouldBlockABigTable() {
    List<String> before = fleet.node(0).contents("public");
    """
    DO $$ BEGIN ALTER TABLE big ADD c positive; END $$
    DO $$ BEGIN CREATE TABLE one PARTITION OF p FOR VALUES IN (-1); END $$
    DO $$ BEGIN UPDATE dup SET x = 1 WHERE id = 1; END $$
    DO $$ DECLARE v int := 9; BEGIN UPDATE big SET x = 1 WHERE k > v; END $$
    DO $$ BEGIN FOR v IN 1..30000 LOOP UPDATE big SET x = 1 WHERE id = v; END LOOP; END $$
    WITH g AS (SELECT generate_series(1, 30000) id) UPDATE big b SET x = 1 FROM g WHERE b.id = g.id
    UPDATE every SET x = 1
    DELETE FROM big WHERE coalesce(x, 0) = 0 AND k + 0 = k
    WITH d AS (DELETE FROM big WHERE id < 70) DELETE FROM big WHERE id > 29930
    """
        .lines()
        .forEach(
            statement ->
                assertThat(fleet.apply(SETTINGS + statement, "--online").at("/error/message"))
                    .as(statement)
                    .contains("cannot go online"));
    assertThat(fleet.node(0).contents("public")).isEqualTo(before);
  }

  @Test
  void aFirstStepThatCannotBeTakenBackDoesNotRunIfALaterOneWouldBeRefused() {
    for (String first :
        List.of(
            "-- lockstep: batch\nUPDATE big SET x = 1",
            "DO $$ BEGIN UPDATE big SET x = 1; COMMIT; END $$")) {
      assertThat(
              fleet
                  .apply(SETTINGS + first + ";\nDELETE FROM dup", "--online", "--steps")
                  .at("/error/message"))
          .contains("a later step would be refused, so none runs");
      assertThat(fleet.node(0).query("SELECT count(x) FROM big")).containsExactly("0");
    }
  }

  @Test
  void runsWhatReachesFewRows() {
    """
    DO $$ DECLARE v int := 1; BEGIN UPDATE big SET x = 1 WHERE id = v; END $$
    DO $$ BEGIN UPDATE big SET x = 1 WHERE k = 5; END $$
    DELETE FROM big WHERE lower(mail) = 'u50'
    WITH d AS (DELETE FROM big WHERE k = 7 RETURNING *) SELECT count(*) FROM d
    WITH d AS (DELETE FROM big WHERE k = 8) DELETE FROM big WHERE k = 9
    CREATE TEMP TABLE few AS SELECT 100 AS id; DELETE FROM big USING few WHERE few.id = big.id
    """
        .lines()
        .forEach(statement -> fleet.apply(SETTINGS + statement, "--online").assertCommitted());
    assertThat(fleet.node(0).query("SELECT count(*) || ' ' || count(x) FROM big"))
        .containsExactly("29989 4");
  }

  @Test
  void aLivePlanRunsNoCodeAndLocksNoRow() throws IOException, SQLException {
    try (Connection application = fleet.node(0).hold("UPDATE dup SET x = 1")) {
      assertThat(
              live("DELETE FROM big USING drawing d WHERE d.id = big.id;\nDELETE FROM big WHERE id IN (SELECT id FROM dup FOR UPDATE)")
                  .exit())
          .isZero();
      Database.execute(application, "ROLLBACK");
    }
    assertThat(fleet.node(0).query("SELECT is_called FROM s")).containsExactly("f");
  }

  @Test
  void aLivePlanForgivesABackfillOnlyWhatAnEarlierStatementMends() throws IOException {
    fleet.apply("CREATE RULE noted AS ON UPDATE TO big DO ALSO NOTIFY big").assertCommitted();
    String backfill = "\n-- lockstep: batch\nUPDATE big SET x = 1";
    assertThat(live(backfill).exit()).isEqualTo(1);
    assertThat(live("ALTER TABLE big DISABLE RULE noted;" + backfill).exit()).isZero();
    assertThat(live("CREATE UNIQUE INDEX ON big (mail);" + backfill).exit()).isEqualTo(1);
  }

  private Cli live(String script) throws IOException {
    return fleet.run("plan", "--live", Files.writeString(Cluster.folder(), script).toString());
  }
}
