package dev.lockstep.canary;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.migrate.Directory;
import dev.lockstep.sql.Lexer;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Where each tool keeps a down part, and what {@code plan} says of it. */
class DownPartsTest {
  private static final String LIQUIBASE = "c.sql | --liquibase formatted sql~--changeset me:1";

  /** In each, {@code DROP TABLE t} undoes the one migration, at the given line of its file. */
  static Stream<Arguments> folders() {
    return Stream.of(
        Arguments.of("V1_0__t.sql | CREATE TABLE t ()\nundo/U1__other.sql | DROP TABLE t", 1),
        Arguments.of("001_t.up.sql | CREATE TABLE t ()\n001_t.DOWN.sql | ~DROP TABLE t", 2),
        Arguments.of(
            "1_t.sql | -- +goose Up~CREATE TABLE t ()~-- +goose Down~-- +goose StatementBegin~DROP TABLE t~-- +goose StatementEnd",
            5),
        Arguments.of(
            "1_t.sql | -- migrate:up~CREATE TABLE t ();~-- migrate:down~DROP TABLE t~-- migrate:up~SELECT 1;~-- migrate:down",
            4),
        Arguments.of(
            "t.sql | -- +migrate Down notransaction~DROP TABLE t;~-- +migrate Up~CREATE TABLE t ();",
            2),
        Arguments.of(
            "1700000000000_t.sql | -- Down Migration~DROP TABLE t;~-- Up Migration~CREATE TABLE t ();",
            2),
        Arguments.of(
            "1700000000000_t.sql | -- Up Migration~CREATE TABLE t ();~-- Down Migration~DROP TABLE t;",
            4),
        Arguments.of(
            "2024-01-01_t/up.sql | CREATE TABLE t ()\n2024-01-01_t/down.sql | DROP TABLE t", 1),
        Arguments.of("2024_t/migration.sql | CREATE TABLE t ()\n2024_t/down.sql | DROP TABLE t", 1),
        Arguments.of(LIQUIBASE + "~CREATE TABLE t ();~--rollback DROP~--rollback TABLE t;", 4),
        Arguments.of(
            LIQUIBASE
                + " rollbackEndDelimiter:GO~CREATE TABLE t ();~/* liquibase rollback~DROP TABLE t~GO~*/",
            5));
  }

  @ParameterizedTest
  @MethodSource("folders")
  void isFoundHoweverTheFileIsSavedAndPlanWarnsOfItsDrop(String files, int line) {
    for (String saved : List.of(files, files.replace("~", "\r~").replace("| ", "| \uFEFF"))) {
      Path folder = Folders.of(saved);
      assertThat(statements(folder)).containsExactly("DROP TABLE t");
      assertThat(Cli.run("plan", folder.toString(), "--json").at("/warnings/0"))
          .endsWith("loses data: it drops table t at line " + line);
    }
  }

  @Test
  void anArchiveOfAtlasHasOneAndLiquibaseMayNeedNone() {
    assertThat(
            statements(
                Folders.of(
                    "1_t.sql | -- atlas:txtar~~-- down.sql --~DROP TABLE t;~-- migration.sql --~CREATE TABLE t ();")))
        .containsExactly("DROP TABLE t");
    assertThat(statements(Folders.of(LIQUIBASE + "~SELECT 1;~--rollback not required")))
        .containsExactly("SELECT 'no rollback is required'");
  }

  @Test
  void oneThatIsInDoubtIsRefusedButDoesNotFailThePlan() {
    Path twice = Folders.of("V1__t.sql | SELECT 1\nU1__a.sql | SELECT 2\nU1.0__b.sql | SELECT 3");
    assertThatThrownBy(() -> statements(twice)).hasMessageContaining("undoes the same version");
    Cli plan = Cli.run("plan", twice.toString(), "--json");
    assertThat(plan.exit() + plan.at("/warnings/0")).startsWith("0a down part could not run");
    assertThatThrownBy(
            () ->
                statements(
                    Folders.of(
                        LIQUIBASE + "~SELECT 1;~--rollback changeSetId:0 changeSetAuthor:me")))
        .hasMessageContaining("names another change set");
  }

  @Test
  void planWarnsOfEachKindOfLossInAnUndoScript() {
    String undo =
        """
        ALTER TABLE IF EXISTS ONLY s.t DROP CONSTRAINT c, ALTER a DROP DEFAULT, DROP COLUMN IF EXISTS b;
        DROP INDEX i; DROP VIEW v; DROP SCHEMA empty; DROP TYPE mood CASCADE;
        TRUNCATE ONLY u;
        WITH gone AS (DELETE FROM w RETURNING 1) SELECT 1""";
    assertThat(
            Cli.run(
                    "plan",
                    ScriptFiles.of("SELECT 1").toString(),
                    "--undo",
                    ScriptFiles.of(undo).toString(),
                    "--json")
                .at("/warnings/0"))
        .isEqualTo(
            "undoing it loses data: it drops column s.t.b at line 1, drops type mood and what depends on it at line 2, empties table u at line 3, deletes rows of table w at line 4");
  }

  private static List<String> statements(Path folder) {
    Directory directory = Folders.read(List.of(folder));
    return Lexer.statements(directory.tool.down(directory.files.get(0)).orElseThrow().sql())
        .map(sql -> sql.text().replaceAll("\\s+", " "))
        .toList();
  }
}
