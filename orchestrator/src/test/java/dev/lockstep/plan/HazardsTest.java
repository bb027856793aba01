package dev.lockstep.plan;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Collectors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HazardsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      CREATE UNIQUE INDEX i ON t (a)                                          | BLOCKING_INDEX
      CREATE INDEX CONCURRENTLY ON t (a)                                      |
      create table if not exists Public.T (a int); create index on "t" (a)    |
      CREATE TABLE "T" (a int); CREATE INDEX ON t (a)                         | BLOCKING_INDEX
      REINDEX TABLE t                                                         | BLOCKING_INDEX
      ALTER TABLE t ADD PRIMARY KEY (a), ADD CONSTRAINT u UNIQUE USING INDEX i | BLOCKING_INDEX
      ALTER TABLE ONLY t ADD CONSTRAINT c CHECK (a IN (1, 2)), ADD FOREIGN KEY (a) REFERENCES u NOT VALID | SCAN_UNDER_LOCK
      ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT VALID; ALTER TABLE t VALIDATE CONSTRAINT c | SCAN_UNDER_LOCK
      ALTER TABLE t VALIDATE CONSTRAINT c                                     |
      ALTER TABLE IF EXISTS t ALTER a SET NOT NULL, ALTER COLUMN b DROP NOT NULL | SCAN_UNDER_LOCK
      ALTER TABLE t ADD b int NOT NULL DEFAULT 0, ADD c date DEFAULT now()    |
      ALTER TABLE t ADD COLUMN b uuid DEFAULT gen_random_uuid(), ADD c serial | TABLE_REWRITE TABLE_REWRITE
      ALTER TABLE t ALTER type TYPE text, ALTER COLUMN b SET DATA TYPE int    | TYPE_CHANGE TYPE_CHANGE
      ALTER TABLE t ALTER COLUMN type SET DEFAULT 1, DROP CONSTRAINT c        |
      ALTER TABLE t DROP b; ALTER TABLE t RENAME a TO c; DROP VIEW IF EXISTS v | BREAKS_CLIENTS BREAKS_CLIENTS BREAKS_CLIENTS
      ALTER TABLE t RENAME CONSTRAINT a TO b; ALTER INDEX i RENAME TO j; DROP INDEX j |
      CREATE TEMP TABLE x (); DROP TABLE x                                    |
      ALTER DOMAIN d RENAME TO e; ALTER DOMAIN e RENAME CONSTRAINT a TO b      | BREAKS_CLIENTS
      UPDATE t SET a = NOW(); INSERT INTO t VALUES (current_date)             | NONDETERMINISTIC_DML NONDETERMINISTIC_DML
      DO $$ BEGIN UPDATE t SET a = random(); END $$                           | NONDETERMINISTIC_DML
      INSERT INTO t VALUES ('now()'); CREATE TABLE u (a date DEFAULT now()) -- random() |
      DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT 1                        |
      DO $$ BEGIN EXECUTE 'CREATE ROLE r PASSWORD ''x'''; END $$              | PLAIN_PASSWORD
      WITH c AS (TABLE u) UPDATE t AS x SET a = now()                         | NONDETERMINISTIC_DML
      CREATE ROLE r PASSWORD 'secret'                                         | PLAIN_PASSWORD
      ALTER ROLE r PASSWORD 'SCRAM-SHA-256$4096:a$b:c'; ALTER ROLE r PASSWORD NULL |
      CREATE TABLE users (password text DEFAULT '')                           |
      """)
  void findsHazardsAndNoFalseOnes(String script, String types) {
    assertThat(
            Hazards.of(script).stream()
                .map(hazard -> hazard.type().name())
                .collect(Collectors.joining(" ")))
        .isEqualTo(requireNonNullElse(types, ""));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
      ALTER TYPE m ADD VALUE 'x'; UPDATE t SET m = 'x'            | true
      ALTER TYPE m ADD VALUE 'x'; CREATE TABLE t ()               | false
      CREATE TABLE t (a int); CREATE INDEX CONCURRENTLY ON t (a)  | true
      BEGIN; CREATE TABLE t (); COMMIT; CREATE TABLE u ()         | false
      """)
  void cutsOnlyWhatCannotBeAtomic(String script, boolean needed) {
    assertThat(Cuts.areNeeded(script)).isEqualTo(needed);
  }
}
