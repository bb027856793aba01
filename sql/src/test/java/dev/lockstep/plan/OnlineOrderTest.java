package dev.lockstep.plan;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.schemas.Treatment;
import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Which statements go online: O for one that does, a dash for one that stays as it was, and a bar
 * between steps.
 */
class OnlineOrderTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      quoteCharacter = '`',
      textBlock =
          """
      ALTER TABLE t ADD c int; UPDATE t SET c = a; CREATE INDEX ON t (c) > OOO
      ALTER TABLE t ADD c int > -
      ALTER TABLE t ADD c int NOT NULL DEFAULT 1, ADD d int REFERENCES u > -
      ALTER TABLE t ADD b int; ALTER TABLE t ADD c uuid DEFAULT gen_random_uuid(); ALTER TABLE t ADD d int > OO-
      UPDATE t SET a = 1; ALTER TABLE t ALTER a SET NOT NULL > OO
      UPDATE t SET a = 1 WHERE id = 5 > -
      UPDATE t SET a = 1 WHERE id = 5; CREATE INDEX ON u (a) > --
      ALTER TABLE t ADD c serial; UPDATE t SET a = 1 WHERE id = 5 > O-
      ALTER TABLE t ADD c serial; UPDATE t SET a = 1 WHERE id = 5; CREATE INDEX ON u (a) > OOO
      UPDATE t SET a = 1; ALTER TABLE t DROP CONSTRAINT k; CREATE INDEX ON t (b) > O--
      UPDATE t SET a = 1; ALTER TABLE t ALTER a DROP NOT NULL; CREATE INDEX ON t (b) > O--
      ALTER TABLE t ADD c int; ALTER TABLE t ALTER c SET NOT NULL; UPDATE t SET c = 1 > OO-
      CREATE SEQUENCE s; ALTER TABLE t ADD c int DEFAULT nextval('s'); ALTER TABLE u ADD c int DEFAULT nextval('s') > -O-
      DROP TYPE e; CREATE TYPE e AS ENUM (); ALTER TABLE t ALTER a TYPE e > ---
      DROP FUNCTION f; DROP VIEW v CASCADE; GRANT ALL ON t TO PUBLIC; ALTER TABLE t ALTER a TYPE bigint > ---O
      DROP TYPE e CASCADE; ALTER TABLE t ALTER a TYPE bigint > --
      ALTER TABLE t RENAME TO u; ALTER TABLE u ALTER a TYPE bigint > --
      CLUSTER t USING i; VACUUM (FULL) u; VACUUM FULL v, w > OO-
      CREATE TABLE t (a int); CREATE INDEX ON t (a); CREATE INDEX ON u (a) > --O
      ALTER TABLE t RENAME a TO b; CREATE INDEX ON t (b); CREATE INDEX ON u (a) > OOO
      ALTER TABLE t ADD c int; UPDATE t SET c = u.a FROM u > --
      ALTER TABLE t ADD c int; UPDATE t SET c = length(t::text) > --
      ALTER TABLE t ADD c int CHECK (c = 1); UPDATE t SET c = 2 > O-
      CREATE INDEX ON t (a); ALTER TABLE t ALTER a TYPE bigint > OO
      CREATE INDEX ON t (a); SET search_path = s; CREATE INDEX ON t (a) > O--
      CREATE INDEX ON t (a); CREATE INDEX ON s.t (a) > O-
      CREATE FUNCTION f(a int) RETURNS int RETURN 1; CREATE INDEX ON t (f(a)); CREATE INDEX ON u (a) > --O
      ALTER TABLE t ADD UNIQUE (a); ALTER TABLE u ADD FOREIGN KEY (a) REFERENCES t (a) > OO
      ALTER TABLE t ADD UNIQUE (a); ALTER TABLE u ADD FOREIGN KEY (a) REFERENCES t > OO
      ALTER TABLE t ADD CHECK (a = 1) NOT VALID > -
      ALTER TYPE e RENAME VALUE 'a' TO 'b'; ALTER TABLE t ADD c text; UPDATE t SET c = a::text > ---
      CREATE OR REPLACE FUNCTION g() RETURNS int RETURN 1; CREATE INDEX ON t (f(a)); ALTER TABLE u ADD CHECK (a = 1) > ---
      CREATE OR REPLACE FUNCTION g() RETURNS int RETURN 1; ALTER TABLE t ADD UNIQUE (a), ALTER b SET NOT NULL > -O
      ALTER SEQUENCE s RESTART; ALTER TABLE t ADD c int UNIQUE DEFAULT nextval('s') > --
      ALTER TABLE s RENAME TO r; ALTER TABLE t ADD c int UNIQUE DEFAULT nextval('r') > --
      ALTER DOMAIN d SET DEFAULT 1; ALTER TABLE t ALTER a TYPE bigint > --
      CREATE CAST (e AS int) WITH INOUT; CREATE INDEX ON t (a) > --
      CREATE COLLATION c FROM "C"; CREATE INDEX ON t (a) > --
      CREATE TABLE n (a int); CREATE INDEX ON t (lower(a)); CREATE INDEX ON u (f(a)) > -O-
      CREATE TABLE n (a int); ALTER TABLE t ADD CHECK (a = 'n'::regclass) > --
      CREATE TABLE n (LIKE p INCLUDING ALL); CREATE INDEX ON t (a) > --
      ALTER TABLE u ADD c int GENERATED ALWAYS AS (f(a)) STORED; CREATE INDEX ON t (a) > OO
      FROBNICATE; CREATE INDEX ON t (a) > --
      ALTER TABLE t ADD CHECK (a = 1); ALTER TABLE public.t ADD CHECK (b = 1) > O-
      DO $$ BEGIN END $$; CREATE INDEX ON t (a) > --
      """)
  void onlyWhatNothingBeforeItCouldChange(String script, String expected) {
    assertThat(marks(script, false)).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      textBlock =
          """
      UPDATE t SET a = 1 WHERE id = 5; ALTER TABLE t ALTER a SET NOT NULL > -|O
      ALTER TABLE t ADD c int; CREATE INDEX ON t (c) > -|O
      ALTER TABLE t ADD c int; UPDATE t SET c = 1; CREATE INDEX ON t (c) > OOO
      BEGIN; ALTER TABLE t ADD c int; CREATE INDEX ON t (c); COMMIT > OO
      CREATE TYPE e AS ENUM (); ALTER TABLE t ADD c e; UPDATE t SET c = NULL > -OO
      CREATE TABLE t (a int); CREATE INDEX ON t (a) > --
      BEGIN; DELETE FROM t; CREATE INDEX ON t (a); COMMIT > --
      """)
  void stepsCutWhereThatLetsAStatementGoOnline(String script, String expected) {
    assertThat(marks(script, true)).isEqualTo(expected);
  }

  private static String marks(String script, boolean steps) {
    return Planner.plan(script, steps, true).stream()
        .map(
            plan ->
                plan.getStatements().stream()
                    .map(statement -> statement.getTreatment() == Treatment.ONLINE ? "O" : "-")
                    .collect(Collectors.joining()))
        .collect(Collectors.joining("|"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '>',
      textBlock =
          """
      ALTER TABLE t ALTER a TYPE bigint; ALTER TABLE t ADD c int; UPDATE t SET c = 1 > true
      ALTER TABLE t ADD c int; CREATE INDEX ON t (c) > true
      ALTER TABLE t ADD c int; CREATE INDEX ON t (a) > false
      ALTER TABLE t ADD c int; ALTER TABLE t ADD FOREIGN KEY (c) REFERENCES u > false
      ALTER TABLE t ADD c int DEFAULT 1; ALTER TABLE t ADD FOREIGN KEY (c) REFERENCES u > true
      ALTER TABLE t RENAME a TO b; ALTER TABLE t ADD CHECK (b = 1) > true
      ALTER TABLE t ALTER a DROP NOT NULL; ALTER TABLE t ALTER a SET NOT NULL > true
      ALTER TABLE t ADD UNIQUE (a) > false
      ALTER TABLE t ADD UNIQUE (a) DEFERRABLE > true
      ALTER TABLE t ALTER a TYPE text > false
      UPDATE t SET a = 1 WHERE b = 2; CREATE INDEX ON t (b) > true
      VACUUM FULL t > true
      """)
  void aCopyIsAskedForWhereNoTwinCouldDo(String script, boolean copies) {
    assertThat(
            Planner.plan(script, false, true).get(0).getStatements().stream()
                .anyMatch(statement -> statement.getAlteration().getCopies()))
        .isEqualTo(copies);
  }
}
