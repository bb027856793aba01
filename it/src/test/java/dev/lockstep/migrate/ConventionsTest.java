package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import java.nio.file.Path;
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
            V1.9__x.sql | CALL ran('1.9')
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
            10_x.up.sql | CALL ran('10'); CREATE FUNCTION f() RETURNS text RETURN $$${kept}$$
            11_x.up.sql | -- no-transaction~CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a); CALL ran('11')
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
            "2-a 2-b 10 last",
            """
            10_x.sql | -- +migrate Up notransaction~CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a); CALL ran('10');~-- +migrate Down~CALL ran('down');
            2-b.sql | -- +migrate Down~CALL ran('down');~-- +migrate Up~-- +migrate StatementBegin~CALL ran('2-b')~-- +migrate StatementEnd
            2-a.sql | -- +MIGRATE up\r~CALL ran('2-a');
            a.sql | -- +migrate Up~CALL ran('last'); COMMIT; CREATE INDEX CONCURRENTLY ON t (a); BEGIN;
            """),
        Arguments.of(
            "a b c",
            """
            1700000000000_a.sql | -- Up Migration~CALL ran('a');~-- Down Migration~CALL ran('down');
            20231115000000000_b.sql | CALL ran('b')
            1800000000000-c.sql | -- Down Migration~CALL ran('down');~---- up migration~CALL ran('c');
            """),
        Arguments.of(
            "b c 1; 2",
            """
            2024-01-01_a.sql | CALL ran('a')
            2024-01-02_b.sql | \uFEFF-- atlas:checkpoint\r~\r~CALL ran('b')
            2024-01-03.sql | -- atlas:delimiter \\n\\n~~CALL ran('c')~~-- atlas:nolint~CALL ran('1;')~~CALL ran('2')
            """),
        Arguments.of(
            "z z2 a",
            """
            0001_z.sql | CALL ran('z')--> statement-breakpoint~CALL ran('z2')
            0001_a.sql | CALL ran('a')
            meta/0001_snapshot.json | {}
            meta/_journal.json | {"dialect": "postgresql", "entries": [{"when": 9, "tag": "0001_z"}, {"when": 3, "tag": "0001_a"}]}
            """),
        Arguments.of(
            "a b",
            """
            20240101000000_a/migration.sql | CALL ran('a')--> statement-breakpoint~CALL ran('b')
            20240101000000_a/snapshot.json | {}
            """),
        Arguments.of(
            "eu a ab $ $NOT",
            """
            1_x.sql | -- +goose Up~-- +goose ENVSUB ON~CALL ran('${LOCKSTEP_UNSET:-${LOCKSTEP_UNSET-eu}}'); CALL ran('a${PATH:0:0}'); -- costs \\$1~CALL ran('ab'); CALL ran('$$');~-- +goose ENVSUB OFF~CALL ran('$NOT');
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
      quoteCharacter = '`',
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
      1_a.sql | SELECT 1~-- Down Migration~SELECT 2                > down part after it would run
          V1__a.sql | -- +goose Up~-- +goose Down~SELECT 2             > down part after it would run
          1_a.sql |;2_undo.sql |;m.json | {"databaseChangeLog": [{"changeSet": {}}]} > not changeSet
          1_a.up.sql |;2_x.sql |                                       > 2_x.sql
          1_a.sql | -- +goose Up~-- +goose ENVSUB ON~SELECT $LOCKSTEP_UNSET > line 3: ENVSUB finds no value
          1_a.sql | -- +goose Up~-- +goose ENVSUB ON~SELECT $1         > a $ must begin a variable
          1_a.sql | -- +migrate Up~-- +migrate Donw                    > unknown annotation
          1_a.sql | -- atlas:txmode none~SELECT 1                      > Atlas ignores
          1_a.sql | -- atlas:txtar~~SELECT 1                           > cannot follow -- atlas:txtar
          1_a.sql | SELECT 1;atlas.sum | h1:x~1_a.sql h1:y             > atlas migrate hash
          0_a.sql |;meta/_journal.json | <<<<<<< HEAD                  > not valid JSON
          1_a/migration.sql |;migration_lock.toml | provider = "mysql" > its provider is mysql
          V1__a.sql |;V1__a.sql.conf | shouldExecute=maybe             > shouldExecute cannot be read
          V1__a.sql |;V1__a.sql.conf | shouldExcute=false              > unknown key shouldExcute
          V1__a.sql | SELECT '${x}'                                    > --no-placeholders
          V1__a.sql |;afterEachMigrateStatement.sql |                  > around each statement
          V1__a.sql |;afterConnect.sql | SELECT 1                      > only change settings
          a.sql | --liquibase formatted sql~--changeset a:1 context:test~SELECT 1 > --context
          a.sql | --liquibase formatted sql~--changeset a:1 failOnError:false~SELECT 1 > failOnError:false
          a.sql | --liquibase formatted sql~--changeset a:1 runAlwas:true~SELECT 1 > attribute runAlwas
          a.sql | --liquibase formatted sql~--changeset a~SELECT 1     > --changeset author:id
          a.sql | --liquibase formatted sql~SELECT 1                   > before its first --changeset
          a.sql | --liquibase formatted sql~--changeset a:1~--preconditions onFail:CONTINUE~--precondition-table-exists table:t~SELECT 1 > onFail:CONTINUE
          a.sql | --liquibase formatted sql;m.yaml | databaseChangeLog: [changeSet: {id: 1}] > not changeSet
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
  void supabaseIsKnownByItsPlaceAndSkipsItsOldInit() {
    Path project =
        Folders.of(
            "supabase/migrations/20200101000000_init.sql |\nsupabase/migrations/3_b.sql |\nsupabase/migrations/20240101000000_a.sql |");
    Cli plan = Cli.run("plan", "--json", project.resolve("supabase/migrations").toString());
    assertThat(plan.json().path("files").findValuesAsText("name"))
        .containsExactly("20240101000000_a.sql", "3_b.sql");
    assertThat(plan.at("/warnings/0")).contains("20200101000000_init.sql does not run");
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
                    "V1__a.sql |\nafterMigrateError.sql |\nV2__b.java |\nV3__readme.md |\nV9_old.sql |\nREADME.md |")
                .toString());
    assertThat(plan.out().lines().filter(line -> line.startsWith("Warning"))).hasSize(3);
    assertThat(plan.out())
        .contains(
            "afterMigrateError.sql is a callback for failures",
            "V2__b.java is not SQL",
            "V3__readme.md");
  }
}
