package dev.lockstep.plan;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.RangedWrite;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BatchCommentsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      quoteCharacter = '`',
      textBlock =
          """
      -- lockstep: batch~UPDATE t SET a = 1 > B0
      \uFEFF--LOCKSTEP:Batch  50 Continue -- why^~^~/* more */ delete from t > B50
      SELECT 1; COMMIT; SELECT 2;~-- lockstep: batch~DELETE FROM t; SELECT 3; COMMIT; SELECT 4 > --|B0|--
      SET work_mem = '1GB';~-- lockstep: batch~DELETE FROM t;~-- lockstep: batch 2~DELETE FROM t; RESET ALL > -B0|-B2-
      BEGIN; SET LOCAL search_path = s; SELECT 1; COMMIT;~-- lockstep: batch~DELETE FROM t; SELECT 2 > --|B0|-
      SELECT '~-- lockstep: batch~'; UPDATE t SET a = 1 > --
      -- lockstep: batch~UPDATE t SET a = random() FROM s.t other > B0
      """)
  void aBackfillIsAStepOfItsOwnAndCutsNothingElse(String script, String expected) {
    assertThat(
            plan(script).stream()
                .map(
                    plan ->
                        plan.getStatements().stream()
                            .map(
                                each ->
                                    each.getTreatment() == Treatment.BACKFILL
                                        ? "B" + each.getBatching().getRows()
                                        : "-")
                            .collect(Collectors.joining()))
                .collect(Collectors.joining("|")))
        .isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      quoteCharacter = '`',
      textBlock =
          """
      -- lockstep: batch 0~DELETE FROM t > 1 > from 1 to
      -- lockstep: batch 1,000~DELETE FROM t > 1 > from 1 to
      -- lockstep: batch 99999999999~DELETE FROM t > 1 > from 1 to
      -- lockstep: batched~DELETE FROM t > 1 > write this comment as
      -- lockstep batch~DELETE FROM t > 1 > write this comment as
      SELECT 1;~-- lockstep: bacth 500~DELETE FROM t > 2 > does not know this comment
      -- LOCKSTEP: Backfill ~DELETE FROM t > 1 > does not know this comment
      /* lockstep: batch */~DELETE FROM t > 1 > write this comment as
      -- lockstep: batch continue restart~DELETE FROM t > 1 > write this comment as
      -- lockstep: batch~-- lockstep: batch 5~DELETE FROM t > 2 > twice
      DELETE FROM t; -- lockstep: batch~DELETE FROM u > 1 > line of its own
      DELETE FROM t;~-- lockstep: batch > 2 > above its statement
      -- lockstep: batch~INSERT INTO t VALUES (1) > 2 > only an UPDATE or a DELETE
      -- lockstep: batch~MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE > 2 > only an UPDATE or a DELETE
      BEGIN;~-- lockstep: batch~DELETE FROM t; COMMIT > 3 > BEGIN at line 1
      SET LOCAL role = r;~-- lockstep: batch~DELETE FROM t > 3 > use SET
      -- lockstep: batch~UPDATE t SET a = p.a FROM t p WHERE p.id = t.parent > 2 > other rows of t
      -- lockstep: batch~DELETE FROM t WHERE ctid IN (SELECT ctid FROM t LIMIT 5) > 2 > other rows of t
      -- lockstep: batch~WITH gone AS (DELETE FROM u RETURNING id) DELETE FROM t > 2 > repeat the write
      -- lockstep: batch~UPDATE t SET a = (SELECT gen_random_uuid()) > 2 > gen_random_uuid in a query
      -- lockstep: batch~DELETE FROM t USING u TABLESAMPLE system (5) > 2 > TABLESAMPLE
      -- lockstep: batch~DELETE FROM t WHERE CURRENT OF c > 2 > cursor
      -- lockstep: batch~DELETE FROM t RETURNING note(id) > 2 > RETURNING
      """)
  void refusesWithTheLineAndTheReason(String script, int line, String reason) {
    assertThatThrownBy(() -> plan(script))
        .hasMessageContaining(reason)
        .isInstanceOfSatisfying(
            Refused.class, refused -> assertThat(refused.refusal().getLine()).isEqualTo(line));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      textBlock =
          """
      UPDATE t SET n = 1 > true
      UPDATE t SET m = 2, n = f(m) > true
      UPDATE t SET m = 2 > false
      UPDATE t SET n = 1 WHERE n IS NULL > false
      UPDATE t SET n[1] = 1 > false
      UPDATE t SET n = n + 1 > false
      UPDATE t SET n = twice > false
      UPDATE t SET n = m.new FROM m > false
      UPDATE t o SET n = f(o) > false
      """)
  void knowsWhetherAColumnsEarlierValuesCountForNothing(String sql, boolean overwrites) {
    assertThat(
            new RangedWrite(Lexer.statements(sql).findFirst().orElseThrow())
                .overwrites(List.of("n"), List.of("twice")))
        .isEqualTo(overwrites);
  }

  private static List<Plan> plan(String lines) {
    return Planner.plan(lines.replace('^', '\r').replace('~', '\n'), false);
  }
}
