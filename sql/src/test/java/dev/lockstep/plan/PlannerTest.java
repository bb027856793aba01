package dev.lockstep.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PlannerTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "create table t () | ORDINARY | DATABASE",
        "CREATE INDEX i ON t (a) | ORDINARY | DATABASE",
        "REINDEX TABLE t | ORDINARY | DATABASE",
        "CLUSTER t | ORDINARY | DATABASE",
        "ANALYZE | ORDINARY | DATABASE",
        "REFRESH MATERIALIZED VIEW CONCURRENTLY v | ORDINARY | DATABASE",
        "CREATE USER MAPPING FOR r SERVER s | ORDINARY | DATABASE",
        "GRANT SELECT ON database TO r | ORDINARY | DATABASE",
        "CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p WITH (connect = false) | ORDINARY | DATABASE",
        "ALTER DATABASE d SET default_tablespace = t | ORDINARY | SERVER",
        "CREATE USER mapping | ORDINARY | SERVER",
        "GRANT a TO b | ORDINARY | SERVER",
        "GRANT CONNECT ON DATABASE d TO r | ORDINARY | SERVER",
        "COMMENT ON ROLE r IS '' | ORDINARY | SERVER",
        "Create /* c */ Database d | STAGED | SERVER",
        "CREATE TABLESPACE t LOCATION '/x' | STAGED | SERVER",
        "create unique index concurrently if not exists i on only s.t (a) | STAGED | DATABASE",
        "DROP DATABASE IF EXISTS d WITH (FORCE) | RETIRED | SERVER",
        "DROP TABLESPACE t | RETIRED | SERVER",
        "DROP INDEX CONCURRENTLY s.i RESTRICT | RETIRED | DATABASE",
        "VACUUM FULL t | UPKEEP | DATABASE",
        "REINDEX (CONCURRENTLY) INDEX i | UPKEEP | DATABASE",
        "REINDEX (VERBOSE) SCHEMA s | UPKEEP | DATABASE",
        "REPACK t USING INDEX i | ORDINARY | DATABASE",
        "REPACK (CONCURRENTLY off) t | ORDINARY | DATABASE",
        "REPACK (CONCURRENTLY) t | UPKEEP | DATABASE",
        "REPACK (ANALYZE, VERBOSE) t (a) | UPKEEP | DATABASE",
        "REPACK USING INDEX | UPKEEP | DATABASE",
        "CHECKPOINT (MODE fast) | ORDINARY | DATABASE",
        "CREATE DATABASE U&\"d\\0061\" | STAGED | SERVER",
        "CLUSTER | UPKEEP | DATABASE"
      })
  void givesEachStatementItsTreatmentAndScope(String sql, Treatment treatment, Scope scope) {
    Plan plan = Planner.plan(sql, false).get(0);
    assertThat(plan.getStatements()).extracting(Statement::getTreatment).containsExactly(treatment);
    assertThat(plan.getScope()).isEqualTo(scope);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "ALTER SYSTEM SET work_mem = 1 | ALTER DATABASE ... SET",
        "ALTER DATABASE d SET TABLESPACE t | ALL IN TABLESPACE",
        "ALTER TABLE t DETACH PARTITION p CONCURRENTLY | without CONCURRENTLY",
        "CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p | create_slot",
        "DROP SUBSCRIPTION s | slot_name",
        "ALTER SUBSCRIPTION s REFRESH PUBLICATION | refresh = false",
        "ALTER SUBSCRIPTION s REFRESH SEQUENCES | cannot be rolled back",
        "WAIT FOR LSN '0/1' | one instance",
        "DO $$ BEGIN REPACK (CONCURRENTLY) t; END $$ | outside the block",
        "ROLLBACK | SAVEPOINT",
        "abort | SAVEPOINT",
        "PREPARE TRANSACTION 'x' | PREPARE TRANSACTION",
        "COMMIT PREPARED 'x' | prepared",
        "DISCARD ALL | RESET ALL",
        "COPY t TO STDOUT | nowhere",
        "SET standard_conforming_strings = off | must stay on",
        "SET client_encoding TO 'LATIN1' | UTF8",
        "SET datestyle = German | ISO",
        "DROP INDEX CONCURRENTLY a, b | multiple",
        "DROP INDEX CONCURRENTLY a CASCADE | CASCADE",
        "CREATE INDEX CONCURRENTLY ON t (a) | --steps",
        "SELECT 'open | never closed",
        "SELECT \"open | never closed",
        "SELECT $a$ open $b$ | never closed",
        "/* /* */ | never closed",
        "SELECT (1; | never closed",
        "COPY t FROM stdin; | cut short",
        "COPY t FROM stdout; | cut short",
        "BEGIN; DELETE FROM t; | no COMMIT",
        "SET LOCAL role = r; CREATE DATABASE d | use SET",
        "\\i other.sql | unknown psql command \\i",
        "\\connect other | creates",
        "SELECT 1 \\gexec | inside a statement"
      })
  void refusesWithTheLineAndTheReason(String sql, String reason) {
    assertThatThrownBy(() -> Planner.plan("SELECT 1;\r\n\r\n" + sql, false))
        .isInstanceOfSatisfying(
            Refused.class,
            refused -> {
              assertThat(refused.refusal().getLine()).isEqualTo(3);
              assertThat(refused).hasMessageContaining(reason);
            });
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "BEGIN; SET LOCAL search_path = s; CREATE TABLE a (); COMMIT; CREATE TABLE b ()",
        "DROP INDEX CONCURRENTLY i; CREATE TABLE b (LIKE a INCLUDING ALL)",
        "DROP INDEX CONCURRENTLY i; INSERT INTO t VALUES (1) ON CONFLICT DO NOTHING",
        "BEGIN; CREATE TEMP TABLE t (a int) ON COMMIT DELETE ROWS; COMMIT; CREATE TABLE b ()",
        "ALTER ROLE me SET search_path = s; CREATE DATABASE d;\n\\c d\nCREATE TABLE t ()",
        "ALTER DATABASE a RENAME TO b; CREATE DATABASE c TEMPLATE b",
        "ALTER ROLE a RENAME TO b; CREATE DATABASE d;\n\\c d\nCREATE TABLE t ()"
      })
  void needsStepsWhereOneTransactionWouldGiveAnotherResult(String sql) {
    assertThatThrownBy(() -> Planner.plan(sql, false)).hasMessageContaining("--steps");
    assertThat(Planner.plan(sql, true)).hasSize(2);
  }

  @Test
  void cutsStepsAtCommitsEnumValuesAndConcurrentIndexesAndRepeatsTheSettings() {
    String sql =
        """
        SET search_path = s;
        BEGIN; CREATE TABLE t (a int); COMMIT;
        ALTER TYPE e ADD VALUE 'x';
        ALTER TYPE e ADD VALUE 'y';
        ALTER TABLE t ADD b e DEFAULT 'x';
        CREATE INDEX CONCURRENTLY ON t (b);
        RESET search_path;
        """;
    assertThat(Planner.plan(sql, true))
        .extracting(plan -> plan.getStatements().stream().map(Statement::getLine).toList())
        .containsExactly(List.of(1, 2), List.of(1, 3, 4), List.of(1, 5), List.of(1, 6, 7));
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "\uFEFF", " ;;\n-- nothing\n", "BEGIN; COMMIT;"})
  void refusesAnEmptyScript(String sql) {
    assertThatThrownBy(() -> Planner.plan(sql, false)).hasMessageContaining("empty");
  }

  @Test
  void carriesALocalSettingAcrossACutWithinItsTransaction() {
    List<Plan> plans =
        Planner.plan(
            "BEGIN;\nSET LOCAL search_path = s;\nCREATE TABLE a ();\nCREATE ROLE r;\nCREATE TABLE b ();\nCOMMIT;\nCREATE TABLE c ()",
            true);
    assertThat(plans)
        .extracting(plan -> plan.getStatements().get(0).getLine())
        .containsExactly(2, 2, 2, 7);
  }

  @Test
  void refusesARollbackInsideANewDatabaseThatCouldNotUndoARole() {
    assertThatThrownBy(
            () ->
                Planner.plan(
                    "CREATE DATABASE d;\n\\c d\nBEGIN; SAVEPOINT a; CREATE ROLE r; ROLLBACK TO a; COMMIT",
                    false))
        .hasMessageContaining("cannot undo");
  }

  @Test
  void keepsEscapesInAStringThatContinuesOnTheNextLine() {
    assertThat(
            Planner.plan("SELECT E'a' -- c\n 'b\\';'; SELECT 'c\\'; SELECT 3", false)
                .get(0)
                .getStatements())
        .hasSize(3);
  }

  @Test
  void theLargestPlanFitsInARecord() throws IOException {
    String sql = "SELECT 12345678;".repeat(Limits.STATEMENTS);
    Work work =
        Work.newBuilder()
            .setId("id")
            .setSql(sql)
            .setPlan(Planner.plan(sql, false).get(0))
            .setOptions(Options.newBuilder().build())
            .setPurpose(Purpose.COMMIT)
            .build();
    assertThat(work.toByteBuffer().remaining()).isLessThan(Limits.RECORD_BYTES);
    assertThatThrownBy(() -> Planner.plan(sql + "SELECT", false))
        .hasMessageContaining("limit of 500000 statements");
  }

  @Test
  void anyTextIsPlannedOrRefusedButNeverBreaksThePlanner() {
    String[] words =
        ("create drop alter database tablespace index concurrently unique if not exists on only owner template = ( ) , . ; ; 'a' \"b\" $$ e' "
                + "x 1 - with force set local reset copy from stdin \n \n\\.\n \\c begin atomic end function commit rollback to savepoint type add value reindex cluster")
            .split(" ", -1);
    Random random = new Random(1);
    int planned = 0;
    for (int i = 0; i < 200_000; i++) {
      String sql =
          words[random.nextInt(3)]
              + " "
              + words[3 + random.nextInt(3)]
              + " "
              + random
                  .ints(random.nextInt(9), 0, words.length)
                  .mapToObj(n -> words[n])
                  .collect(Collectors.joining(" "));
      try {
        planned += Planner.plan(sql, random.nextBoolean()).size();
      } catch (Refused refused) {
        assertThat(refused.refusal().getMessage()).isNotBlank();
      }
    }
    assertThat(planned).isGreaterThan(50_000);
  }
}
