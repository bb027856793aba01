package dev.lockstep.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Plan;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What other tools and psql leave in a script. */
class ToolMarksTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      CREATE TABLE t ();~-- +goose Down~DROP TABLE t | 2
      CREATE TABLE t ()~--migrate:down~DROP TABLE t | 2
      CREATE TABLE t ();~-- +migrate Down~it's no SQL | 2
      -- Down Migration~DROP TABLE t;~-- Up Migration~CREATE TABLE t () | 1
      CREATE TABLE t ();~-- !Downs~DROP TABLE t | 2
      CREATE TABLE t ();~--//@UNDO~DROP TABLE t | 2
      CREATE TABLE t ();~---- create above / drop below ----~DROP TABLE t | 2
      -- +micrate Up~CREATE TABLE t ();~-- +micrate Down~DROP TABLE t | 3
      -- UP~CREATE TABLE t ();~-- DOWN~DROP TABLE t | 3
      CREATE TABLE t ();~-- ===== Rollback script =====~DROP TABLE t | 2
      CREATE TABLE t ();~/* down */~DROP TABLE t | 2
      CREATE TABLE t ();~-- @DOWN~DROP TABLE t | 2
      CREATE TABLE t ();~-- [undo]~DROP TABLE t | 2
      CREATE TABLE t ();~-- migrant:down transaction:false~DROP TABLE t | 2
      -- +micrate Up~CREATE TABLE t ();~-- +micrate Down notransaction~DROP TABLE t | 3
      -- UP: create t~CREATE TABLE t ();~-- DOWN: drop t~DROP TABLE t | 3
      ALTER TABLE t ADD a int;~-- Down (drop the column)~ALTER TABLE t DROP a | 2
      INSERT INTO t VALUES (1);~-- Rollback migration.~DELETE FROM t WHERE a = 1 | 2
      -- MigrateUp~CREATE TABLE t ();~-- MigrateDown~DROP TABLE t | 3
      -- name: create-t-up~CREATE TABLE t ();~-- name: create-t-down~DROP TABLE t | 3
      -- shmig up~CREATE TABLE t ();~-- shmig down~DROP TABLE t | 3
      -- down~DROP TABLE IF EXISTS t;~-- up~CREATE TABLE t () | 1
      -- Rollback:~-- DROP TABLE t~CREATE TABLE t ();~-- revert~DROP TABLE t | 4
      DO $$~BEGIN~UPDATE t SET a = 1;~COMMIT;~END $$ | 4
      ~DO LANGUAGE plpgsql 'BEGIN FOR i IN 1..2 LOOP ROLLBACK AND CHAIN; END LOOP; END' | 2
      DO $x$ BEGIN~IF true THEN CREATE INDEX CONCURRENTLY ON t (a); END IF; END $x$ | 2
      DO $$ BEGIN VACUUM; END $$ | 1
      SELECT 1;~\\echo a \\i other.sql | 2
      SELECT 1;~\\echo a \\\\ DROP TABLE t; | 2
      """)
  void refusesAtItsLine(String script, int line) {
    assertThatThrownBy(() -> check(script))
        .isInstanceOfSatisfying(
            Refused.class, refused -> assertThat(refused.refusal().getLine()).isEqualTo(line));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-- Down Migration~DROP TABLE t",
        "BEGIN; CREATE TABLE t ();~-- Down migration:~-- DROP TABLE t;~COMMIT",
        "SELECT $$~-- +goose Down~SELECT 2 $$",
        "DO $$ DECLARE commit int; BEGIN commit := 1; RAISE NOTICE 'commit;'; CREATE TEMP TABLE t () ON COMMIT DROP; END $$",
        "DO $$ commit $$ LANGUAGE plperl",
        "\\timing on~\\echo 'a\\tb' it's done~\\pset pager off~\\set VERBOSITY verbose~SELECT 1;~\\echo"
      })
  void takesWhatOnlyLooksLikeThem(String script) {
    assertThat(check(script).get(0).getStatements()).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "-- drop down",
        "-- Down here we seed the table",
        "-- rollback is not possible",
        "-- Revert migration 42",
        "-- keeps the time under lock~-- down.",
        "-- ROLLBACK;",
        "-- TODO: rollback",
        "-- download counts",
        "-- Rollback: DROP TABLE t~ALTER TABLE t ENABLE ROW LEVEL SECURITY;",
        "-- down migration is not needed here",
        "-- Round up~UPDATE t SET a = ceil(a);~-- Round down",
        "-- forward index~CREATE INDEX ON t (a);~-- reverse index~CREATE INDEX ON t (a DESC);",
        "-- drop down the helper~DROP TABLE t;",
        "INSERT INTO t VALUES~-- up~(1),~-- down~(-1);"
      })
  void takesProseForProse(String comment) {
    assertThat(check("CREATE TABLE t (a int);~" + comment + "~INSERT INTO t VALUES (1)"))
        .hasSize(1);
  }

  private static List<Plan> check(String lines) {
    String script = lines.replace('~', '\n');
    DownParts.refuse(script);
    return Planner.plan(script, false);
  }
}
