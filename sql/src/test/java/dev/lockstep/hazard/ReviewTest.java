package dev.lockstep.hazard;

import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.input.Refused;
import dev.lockstep.plan.Planner;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReviewTest {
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
      MERGE INTO t USING u ON true WHEN MATCHED THEN DELETE                   | DATA_LOSS WHOLE_TABLE_UPDATE
      MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN UPDATE SET b = 1    | WHOLE_TABLE_UPDATE
      MERGE INTO t USING u ON t.a = u.a WHEN MATCHED AND u.gone THEN DELETE   | WHOLE_TABLE_UPDATE
      CREATE TABLE p (); ALTER TABLE t INHERIT p; DROP TABLE p CASCADE        | DATA_LOSS BREAKS_CLIENTS
      CREATE TABLE p (a int) PARTITION BY LIST (a); ALTER TABLE p ATTACH PARTITION t DEFAULT; TRUNCATE p | SCAN_UNDER_LOCK DATA_LOSS
      CREATE TABLE p (a int UNIQUE); ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p (a) NOT VALID; TRUNCATE p CASCADE | DATA_LOSS
      CREATE TEMP TABLE t (); DROP TABLE public.t                             | DATA_LOSS BREAKS_CLIENTS
      DROP VIEW v CASCADE                                                     | DATA_LOSS BREAKS_CLIENTS
      DROP FUNCTION f(int) CASCADE                                            | DATA_LOSS BREAKS_CLIENTS
      REINDEX TABLE t                                                         | BLOCKING_INDEX
      ALTER TABLE t ADD PRIMARY KEY (a), ADD CONSTRAINT u UNIQUE USING INDEX i | BLOCKING_INDEX
      ALTER TABLE ONLY t ADD CONSTRAINT c CHECK (a IN (1, 2)), ADD FOREIGN KEY (a) REFERENCES u NOT VALID | SCAN_UNDER_LOCK
      ALTER TABLE t ADD CONSTRAINT c CHECK (a > 0) NOT VALID; ALTER TABLE t VALIDATE CONSTRAINT c | SCAN_UNDER_LOCK
      ALTER TABLE t VALIDATE CONSTRAINT c                                     |
      ALTER TABLE IF EXISTS t ALTER a SET NOT NULL, ALTER COLUMN b DROP NOT NULL | SCAN_UNDER_LOCK BREAKS_CLIENTS
      ALTER TABLE t ADD b int NOT NULL DEFAULT 0, ADD c date DEFAULT now()    |
      ALTER TABLE t ADD COLUMN b uuid DEFAULT gen_random_uuid(), ADD c serial | TABLE_REWRITE TABLE_REWRITE
      ALTER TABLE t ALTER type TYPE text, ALTER COLUMN b SET DATA TYPE int    | TYPE_CHANGE TYPE_CHANGE
      ALTER TABLE t ALTER COLUMN type SET DEFAULT 1, DROP CONSTRAINT c        |
      ALTER TABLE t DROP b; ALTER TABLE t RENAME a TO c; DROP VIEW IF EXISTS v | DATA_LOSS BREAKS_CLIENTS BREAKS_CLIENTS BREAKS_CLIENTS
      ALTER TABLE t RENAME CONSTRAINT a TO b; ALTER INDEX i RENAME TO j; DROP INDEX j | BLOCKING_DROP
      CREATE TEMP TABLE x (); DROP TABLE x                                    |
      ALTER DOMAIN d RENAME TO e; ALTER DOMAIN e RENAME CONSTRAINT a TO b      | BREAKS_CLIENTS
      UPDATE t SET a = NOW() WHERE id = 1; INSERT INTO t VALUES (current_date)             | NONDETERMINISTIC_DML NONDETERMINISTIC_DML
      DO $$ BEGIN UPDATE t SET a = random() WHERE id = 1; END $$                           | NONDETERMINISTIC_DML
      INSERT INTO t VALUES ('now()'); CREATE TABLE u (a date DEFAULT now()) -- random() |
      DROP VIEW IF EXISTS v; CREATE VIEW v AS SELECT 1                        |
      DO $$ BEGIN EXECUTE 'CREATE ROLE r PASSWORD ''x'''; END $$              | PLAIN_PASSWORD
      WITH c AS (TABLE u) UPDATE t AS x SET a = now() WHERE id = 1                 | NONDETERMINISTIC_DML
      CREATE ROLE r PASSWORD 'secret'                                         | PLAIN_PASSWORD
      ALTER ROLE r PASSWORD 'SCRAM-SHA-256$4096:a$b:c'; ALTER ROLE r PASSWORD NULL |
      CREATE TABLE users (password text DEFAULT '')                           |
      ALTER TABLE t ADD c int; UPDATE t SET c = 1 WHERE b > 0 | WHOLE_TABLE_UPDATE SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; UPDATE t SET c = 1 | WHOLE_TABLE_UPDATE SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; INSERT INTO u SELECT * FROM v | SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; CREATE TABLE n AS SELECT * FROM v; CREATE INDEX ON n (a) | SCAN_UNDER_LOCK SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; ALTER TABLE u VALIDATE CONSTRAINT k; CALL fill() | SCAN_UNDER_LOCK SCAN_UNDER_LOCK
      CREATE TABLE n (a int REFERENCES t); INSERT INTO n SELECT id FROM t | SCAN_UNDER_LOCK
      LOCK t IN SHARE MODE; WITH d AS (DELETE FROM u WHERE a < 1 RETURNING a) SELECT 1 | WHOLE_TABLE_UPDATE SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; DO $$ BEGIN IF true THEN DELETE FROM t WHERE a > 0; END IF; END $$ | WHOLE_TABLE_UPDATE SCAN_UNDER_LOCK
      UPDATE t SET c = 1 WHERE b > 0; ALTER TABLE t ADD d int | WHOLE_TABLE_UPDATE
      ALTER TABLE t ADD c int; UPDATE s SET v = 1 WHERE id = 7; INSERT INTO s VALUES (extract(year FROM d), (SELECT v FROM s WHERE id = 1)) |
      ALTER TABLE t ADD c int; WITH n AS (SELECT 1) SELECT * FROM n, generate_series(1, 2) JOIN pg_class ON true |
      ALTER TABLE t ADD c int; COMMIT; UPDATE t SET c = 1 WHERE b > 0 | WHOLE_TABLE_UPDATE SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; COMMIT; UPDATE t SET c = 1 WHERE b > 0 -- steps | WHOLE_TABLE_UPDATE
      ALTER TABLE t SET (fillfactor = 70); UPDATE t SET c = 1 WHERE b > 0 | WHOLE_TABLE_UPDATE
      UPDATE orders SET status = 'new' WHERE status = 'NEW' | WHOLE_TABLE_UPDATE
      ALTER TABLE t ADD c int;~-- lockstep: batch~UPDATE t SET c = 1 WHERE b > 0 |
      CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a, b)) ~~ UPDATE t SET c = 1 WHERE a = 1 AND b = 2 |
      CREATE TABLE t (a int, b int, c int, PRIMARY KEY (a, b)) ~~ UPDATE t SET c = 1 WHERE a = 1 | WHOLE_TABLE_UPDATE
      CREATE TABLE t (id int, c int) ~~ DELETE FROM t WHERE id = 1 | WHOLE_TABLE_UPDATE
      DELETE FROM t WHERE id = 1 OR c = 2 | WHOLE_TABLE_UPDATE
      UPDATE t SET c = s.c FROM (VALUES (1, 2), (3, 4)) s (id, c) WHERE t.id = s.id |
      TRUNCATE t, ONLY u CASCADE; | DATA_LOSS DATA_LOSS
      DELETE FROM t; DELETE FROM u WHERE true; DELETE FROM v WHERE a | DATA_LOSS WHOLE_TABLE_UPDATE DATA_LOSS WHOLE_TABLE_UPDATE WHOLE_TABLE_UPDATE
      UPDATE t SET a = (SELECT 1 FROM u WHERE b); UPDATE t SET a = 1 WHERE a IS NULL | WHOLE_TABLE_UPDATE WHOLE_TABLE_UPDATE
      CREATE TABLE t (a int); UPDATE t SET a = 1; TRUNCATE t; ALTER TABLE t ADD b int NOT NULL |
      ALTER TABLE t ADD b int NOT NULL, ADD c int NOT NULL DEFAULT NULL | REQUIRED_COLUMN REQUIRED_COLUMN
      ALTER TABLE ALL IN TABLESPACE a SET TABLESPACE b; ALTER MATERIALIZED VIEW m SET TABLESPACE b | TABLE_REWRITE TABLE_REWRITE
      ALTER TABLE t ADD PRIMARY KEY USING INDEX i | SCAN_UNDER_LOCK
      DO $$ BEGIN ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES u; EXCEPTION WHEN duplicate_object THEN null; END $$ | SCAN_UNDER_LOCK
      CREATE TABLE t (a int) ~~ CREATE TABLE IF NOT EXISTS t (a int); CREATE INDEX ON t (a) | BLOCKING_INDEX
      ALTER TABLE t ADD CONSTRAINT c CHECK (a IS NOT NULL) NOT VALID ~~ ALTER TABLE t VALIDATE CONSTRAINT c ~~ ALTER TABLE t ALTER a SET NOT NULL |
      ALTER TABLE t ADD CONSTRAINT c CHECK (a IS NOT NULL) NOT VALID ~~ ALTER TABLE t ALTER a SET NOT NULL | SCAN_UNDER_LOCK
      CREATE TABLE t (a int, CHECK (a IS NOT NULL OR true)) ~~ ALTER TABLE t ALTER a SET NOT NULL | SCAN_UNDER_LOCK
      CREATE TABLE t (a int, CHECK (a IS NOT NULL)) ~~ ALTER TABLE t ALTER a SET NOT NULL, DROP CONSTRAINT t_a_check | SCAN_UNDER_LOCK
      CREATE TABLE t (a int NOT NULL) ~~ DROP TABLE t; CREATE TABLE t (a int) ~~ ALTER TABLE t ALTER a SET NOT NULL | SCAN_UNDER_LOCK
      -- LOCKSTEP: allow Data-Loss, blocking-index -- agreed~TRUNCATE t; TRUNCATE u | allowed DATA_LOSS
      CREATE TABLE IF NOT EXISTS t (a int); CREATE INDEX ON t (a); TRUNCATE t | DATA_LOSS
      CREATE SCHEMA IF NOT EXISTS s; DROP SCHEMA s; ALTER TABLE t ADD IF NOT EXISTS c int; ALTER TABLE t DROP c | BREAKS_CLIENTS DATA_LOSS BREAKS_CLIENTS
      DO $$ BEGIN IF x THEN CREATE TABLE t (); END IF; END $$; DELETE FROM t | DATA_LOSS WHOLE_TABLE_UPDATE
      ALTER TABLE t ADD c int; SELECT fill(); SELECT set_config('a.b', 'c', true) | SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; DO $$ BEGIN FOR r IN SELECT * FROM t LOOP n := (SELECT count(*) FROM u); END LOOP; END $$ | SCAN_UNDER_LOCK SCAN_UNDER_LOCK
      ALTER TABLE t ADD c int; DO $$ BEGIN IF NOT EXISTS (SELECT FROM pg_type) THEN CREATE TYPE m AS ENUM (); END IF; END $$ |
      ALTER TABLE t ADD c int; UPDATE t SET c = s.c FROM (VALUES (1, 2)) s (id, c) WHERE s.id = 1 | WHOLE_TABLE_UPDATE SCAN_UNDER_LOCK
      UPDATE t SET a = u.a FROM u WHERE u.id = t.id; UPDATE t SET a = u.a FROM u WHERE u.id = t.id AND t.id < 9 | WHOLE_TABLE_UPDATE WHOLE_TABLE_UPDATE
      DO $$ BEGIN EXECUTE 'TRUNCATE t'; END $$ | DATA_LOSS
      DROP OWNED BY r; DROP EXTENSION e CASCADE | DATA_LOSS BREAKS_CLIENTS DATA_LOSS BREAKS_CLIENTS
      DROP TABLE t; CREATE TABLE t () | DATA_LOSS BREAKS_CLIENTS
      DROP DATABASE d | DATA_LOSS BREAKS_CLIENTS
      DROP COLLATION c CASCADE; DROP TYPE e; DROP TRIGGER g ON t CASCADE | DATA_LOSS BREAKS_CLIENTS
      ALTER TYPE pair DROP ATTRIBUTE a | DATA_LOSS BREAKS_CLIENTS
      ALTER TABLE t ADD c int; ALTER TABLE t DROP c |
      ALTER TABLE t ADD c int; ALTER TABLE t RENAME c TO d; ALTER TABLE t RENAME a TO c; ALTER TABLE t DROP c | BREAKS_CLIENTS DATA_LOSS BREAKS_CLIENTS
      CREATE TABLE n (); ALTER TABLE n RENAME TO m; ALTER TABLE t RENAME TO n; TRUNCATE n | BREAKS_CLIENTS DATA_LOSS
      CREATE TEMP TABLE t (); DROP TABLE t; TRUNCATE t | DATA_LOSS
      SAVEPOINT s; CREATE TEMP TABLE t (); ROLLBACK TO s; TRUNCATE t | DATA_LOSS
      SET search_path = app; CREATE TABLE t (); TRUNCATE app.t; TRUNCATE public.t | DATA_LOSS
      CREATE TABLE "a.b" (); TRUNCATE a.b | DATA_LOSS
      DROP VIEW v; CREATE VIEW v AS TABLE t; DELETE FROM v | DATA_LOSS WHOLE_TABLE_UPDATE SCAN_UNDER_LOCK
      `DO $$ BEGIN EXECUTE format('DROP TABLE %I', n); EXECUTE 'TRUNCATE ' || n; END $$` | DATA_LOSS BREAKS_CLIENTS DATA_LOSS
      DO $$ BEGIN EXECUTE q; END $$; DO $$ 1 $$ LANGUAGE plperl; FROBNICATE t; ALTER TABLE t SPLIT PARTITION p | UNKNOWN_STATEMENT UNKNOWN_STATEMENT UNKNOWN_STATEMENT UNKNOWN_STATEMENT
      REPACK t; REPACK (ANALYZE) t; REPACK; REPACK (CONCURRENTLY) t USING INDEX | TABLE_REWRITE TABLE_REWRITE TABLE_REWRITE
      DROP FUNCTION f(int), h(); CREATE FUNCTION f(a int, b int) RETURNS int RETURN 1; CREATE FUNCTION h() RETURNS int RETURN 1 | BREAKS_CLIENTS
      """)
  void findsHazardsAndNoFalseOnes(String script, String types) {
    assertThat(
            lastOf(script).stream()
                .map(hazard -> hazard.allowed() ? "allowed" : hazard.type().name())
                .collect(Collectors.joining(" ")))
        .isEqualTo(requireNonNullElse(types, ""));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      ~-- lockstep: allow typo~TRUNCATE t | takes some of
      ~-- lockstep: allow~TRUNCATE t | takes some of
      ~TRUNCATE t; -- lockstep: allow data-loss~TRUNCATE u | line of its own
      TRUNCATE~-- lockstep: allow data-loss~t | line of its own
      TRUNCATE t;~-- lockstep: allow data-loss | line of its own
      """)
  void refusesAnAllowanceThatCouldBeMisread(String script, String cause) {
    assertThatThrownBy(() -> lastOf(script))
        .hasMessageContaining(cause)
        .isInstanceOfSatisfying(
            Refused.class, refused -> assertThat(refused.refusal().getLine()).isEqualTo(2));
  }

  /** The review must survive whatever the planner lets through. */
  @Test
  void survivesStatementsThatAreCutShortOrShuffled() {
    String[] words =
        ("create alter drop table index view domain function trigger on only if not exists add column constraint check primary key unique using"
                + " references default null set type rename to attach detach partition of for values update delete from where with as select insert into merge"
                + " truncate lock in reindex cluster refresh materialized vacuum validate and or is t u 1 'x' , . = (a) () ((a)) (select(1)from(t))")
            .split(" ", -1);
    SplittableRandom random = new SplittableRandom(1);
    for (int i = 0; i < 30_000; i++) {
      String script =
          List.of(
                      "",
                      "create ",
                      "create table t ",
                      "alter table t ",
                      "alter table t add ",
                      "drop ",
                      "update ")
                  .get(i % 7)
              + random
                  .ints(1 + random.nextInt(6), 0, words.length)
                  .mapToObj(word -> words[word])
                  .collect(Collectors.joining(" "));
      assertThatCode(() -> new Review().learn(script)).as(script).doesNotThrowAnyException();
    }
  }

  /** Files are separated by two tildes, and lines by one. */
  private static List<Hazard> lastOf(String files) {
    Review review = new Review();
    List<Hazard> hazards = List.of();
    for (String file : files.split("~~", -1)) {
      String script = file.replace('~', '\n');
      hazards = review.of(script, Planner.plan(script, script.endsWith("-- steps"))).hazards();
    }
    return hazards;
  }
}
