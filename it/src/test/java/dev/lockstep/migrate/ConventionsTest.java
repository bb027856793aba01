package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Each tool's directory runs as it is, in its own order. A file says when it ran by calling {@code
 * ran}.
 */
class ConventionsTest {
  private static final String SET_UP =
      "CREATE TABLE log (n serial, name text); CREATE PROCEDURE ran(text) LANGUAGE sql AS 'INSERT INTO log (name) VALUES ($1)'";

  static Stream<Arguments> directories() {
    return Stream.of(
        Arguments.of(
            "1 1.9 1.10 2 10 a b",
            """
            V1__first one.sql | CALL ran('1')
            sub/V1_10__blåbær.SQL | \uFEFFCALL ran('1.10');\r~
            V1.9__x.sql | CALL ran('1.9'); CREATE FUNCTION f() RETURNS text RETURN $$${kept}$$
            V002__x.sql | CALL ran('2')
            V3__empty.sql |
            V4__comment.sql | -- nothing yet
            V10__x.sql | CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a); CALL ran('10')
            V10__x.sql.conf | executeInTransaction=false
            U2__x.sql | CALL ran('undo')
            R__b.sql | CALL ran('b')
            R__a.sql | CALL ran('a')
            """),
        Arguments.of(
            "B2 3",
            """
            V1__x.sql | CALL ran('1')
            V2__x.sql | CALL ran('2')
            B1__x.sql | CALL ran('B1')
            B2__x.sql | CALL ran('B2')
            V3__x.sql | CALL ran('3')
            """),
        Arguments.of(
            "2 10 11",
            """
            0002_1.7.0_schema.up.sql | CALL ran('2')
            0002_1.7.0_schema.down.sql | CALL ran('down')
            10_x.up.sql | CALL ran('10')
            11_x.sql | -- no-transaction~CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a); CALL ran('11')
            """),
        Arguments.of(
            "a b c",
            """
            migration_lock.toml | provider = "postgresql"
            20240101000000_b/migration.sql | CALL ran('b')
            20240101000000_a/migration.sql | CALL ran('a'); CREATE TABLE t (a int)
            20240102_c.sql/migration.sql | CREATE INDEX CONCURRENTLY ON t (a); CALL ran('c')
            """),
        Arguments.of(
            "0 17 24 25",
            """
            data_fix.sql | CALL ran('stray')
            00000000000000_setup/up.sql | CALL ran('0')
            2024-01-01-000000_x/up.sql | CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a); CALL ran('24')
            2024-01-01-000000_x/down.sql | CALL ran('down')
            2024-01-01-000000_x/metadata.toml | run_in_transaction = false
            20170708133715_x/up.sql | CALL ran('17')
            20250101000000_x/up.sql | CALL ran('25')
            """),
        Arguments.of(
            "2 2b 10",
            """
            2_x.sql | -- a note~-- +goose up~-- +goose StatementBegin~CALL ran('2')~-- +goose StatementEnd~CALL ran('2b');~--  +GOOSE DOWN~CALL ran('down');
            10_x.sql | -- +goose no transaction\r~-- +goose Up\r~CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a); CALL ran('10');\r~-- +goose Down\r~it's not even SQL
            helpers.go | package migrations
            """),
        Arguments.of(
            "10 2 2b",
            """
            2_x.sql | -- migrate:up~CALL ran('2')~-- migrate:down~CALL ran('down');~-- migrate:up~CALL ran('2b');~-- migrate:down~CALL ran('down');
            10_x.sql | -- migrate:up transaction:false~CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a); CALL ran('10');~-- migrate:down~
            """));
  }

  @ParameterizedTest
  @MethodSource("directories")
  void runsInItsOwnOrderAndOnlyOnce(String order, String files) {
    try (Fleet fleet = Fleet.on(0)) {
      fleet.apply(SET_UP).assertCommitted();
      String folder = Folders.of(files).toString();
      Cli first = fleet.run("migrate", folder);
      assertThat(first.exit()).as(first.toString()).isZero();
      assertThat(fleet.text("migrate", folder).out())
          .isEqualTo("Nothing to do: the fleet is up to date.\n");
      assertThat(String.join(" ", fleet.node(0).query("SELECT name FROM log ORDER BY n")))
          .isEqualTo(order);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      quoteCharacter = '"',
      textBlock =
          """
      V1__a.sql |;V1.0__b.sql |                                    > V1.0__b.sql and
      V1__a.sql |;V2_b.sql |                                       > V2_b.sql
      V1__a.sql |;v2__b.sql |                                      > v2__b.sql
      V1__a.sql |;2_b.sql |                                        > 2_b.sql
      1_a.up.sql |;01_b.up.sql |                                   > used twice
      1_a_up.sql |;1_a_down.sql |                                  > 1_a_down.sql
      1_a.sql | -- +goose Up;2_b.sql | SELECT 1                    > lacks the line -- +goose Up
      1_a.sql | SELECT 1~-- +goose Up                              > statements before
      1_a.sql | -- +goose Up~-- +goose Dwon~DROP TABLE t           > unknown annotation
      1_a.sql | -- +migrate Up~SELECT 1~-- +migrate Down~SELECT 2  > down part would run
      V1__a.sql | -- +goose Up~-- +goose Down                      > down part would run
      2_a.rollback.sql |                                           > 2_a.rollback.sql
      V1__a.sql |;1_b/up.sql |                                     > more than one convention
      1_a/migration.sql |;2_b/migrate.sql |                        > migrate.sql
      V1__a.sql | SELECT 1~'never closed                           > V1__a.sql, line 2
      notes.txt |                                                  > no migration of
      """)
  void refusesWhatIsAmbiguous(String files, String cause) {
    Cli.run("plan", Folders.of(files.replace(';', '\n')).toString()).assertStopped(2, cause);
  }

  @Test
  void planIsAGateForNewFiles() {
    String folder =
        Folders.of(
                "V1__a.sql | CREATE INDEX ON t (a)\nV2__b.sql | ~ALTER ROLE r PASSWORD 'hunter2'")
            .toString();
    Cli failed = Cli.run("plan", "--fail-on", "any", folder);
    assertThat(failed.exit() + failed.out())
        .startsWith("1")
        .contains("V1__a.sql:1", "V2__b.sql:2", "Safer: Use CREATE INDEX CONCURRENTLY")
        .doesNotContain("hunter2");
    assertThat(Cli.run("plan", "--fail-on", "blocking-index", "--from", "2", folder).exit())
        .isZero();
    assertThat(Cli.run("plan", folder + "/V1__a.sql").out())
        .contains("Point of no return: when every node has run line 1");
    Cli.run("plan", "--fail-on", "typo", folder).assertStopped(2, "type-change");
  }

  @Test
  void reportsWhatItDoesNotRun() {
    Cli plan =
        Cli.run(
            "plan",
            "--skip",
            "V9_*",
            Folders.of(
                    "V1__a.sql |\nafterMigrate.sql |\nV2__b.java |\nV3__readme.md |\nV9_old.sql |\nREADME.md |")
                .toString());
    assertThat(plan.out().lines().filter(line -> line.startsWith("Warning"))).hasSize(3);
    assertThat(plan.out())
        .contains(
            "afterMigrate.sql is a Flyway callback", "V2__b.java is not SQL", "V3__readme.md");
  }
}
