package dev.lockstep.tenants;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Fleet;
import java.util.List;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * A script that runs in each tenant changes nothing outside them, whatever the kind of object or
 * the spelling.
 */
@Tag("postgres")
class SharedObjectsTest {
  private static final String SHARED =
      """
      CREATE TABLE settings (id int PRIMARY KEY, a int CONSTRAINT positive CHECK (a > 0)); INSERT INTO settings VALUES (1, 1);
      CREATE INDEX by_a ON settings (a); CREATE STATISTICS both_columns ON id, a FROM settings; CREATE POLICY own ON settings USING (true);
      CREATE VIEW v AS TABLE settings; CREATE SEQUENCE s; CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (a int); CREATE DOMAIN d int;
      CREATE COLLATION c FROM "C"; CREATE TEXT SEARCH CONFIGURATION words (COPY = simple); CREATE PUBLICATION p;
      CREATE FUNCTION f(mood) RETURNS int RETURN 1; CREATE OPERATOR ### (RIGHTARG = mood, FUNCTION = f); CREATE CAST (mood AS int) WITH FUNCTION f;
      CREATE MATERIALIZED VIEW m AS SELECT 1 AS a; CREATE UNIQUE INDEX ON m (a);
      CREATE TABLE audit (a int); CREATE TABLE events (tenant text) PARTITION BY LIST (tenant);
      CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (1); RETURN NULL; END';
      """;

  /** A statement, and the object that its error names. */
  private static final String STRAYS =
      """
      DROP TABLE IF EXISTS audit -> table public.audit
      ALTER TABLE settings ADD IF NOT EXISTS b int -> table public.settings
      ALTER TABLE settings REPLICA IDENTITY FULL -> table public.settings
      ALTER TABLE settings ALTER a SET STATISTICS 5 -> table public.settings
      ALTER TABLE settings ALTER a SET DEFAULT 2 -> table public.settings
      ALTER TABLE settings CLUSTER ON by_a -> table public.settings
      ALTER TABLE settings DROP CONSTRAINT IF EXISTS positive -> table public.settings
      ALTER INDEX by_a SET (fillfactor = 50) -> public.
      ALTER POLICY own ON settings USING (false) -> table public.settings
      ALTER STATISTICS both_columns SET STATISTICS 5 -> public.
      COMMENT ON COLUMN settings.a IS 'mine' -> table public.settings
      GRANT SELECT ON settings TO PUBLIC -> table public.settings
      TRUNCATE settings -> table public.settings
      CREATE INDEX CONCURRENTLY ON settings (id, a) -> table public.settings
      DROP INDEX CONCURRENTLY IF EXISTS by_a -> public.
      ALTER VIEW v SET (security_barrier) -> view public.v
      ALTER SEQUENCE s INCREMENT 2 -> sequence public.s
      ALTER TYPE mood ADD VALUE IF NOT EXISTS 'bad' -> type public.mood
      ALTER TYPE pair DROP ATTRIBUTE IF EXISTS a -> public.pair
      ALTER DOMAIN d SET DEFAULT 1 -> public.d
      ALTER DOMAIN d ADD CHECK (VALUE > 0) -> public.d
      ALTER FUNCTION f STABLE -> function public.f(public.mood)
      DROP COLLATION IF EXISTS c -> collation public.c
      DROP OPERATOR IF EXISTS ### (NONE, mood) -> operator public.###
      DROP CAST IF EXISTS (mood AS int) -> cast (public.mood AS integer)
      ALTER TEXT SEARCH CONFIGURATION words DROP MAPPING IF EXISTS FOR url -> text search configuration public.words
      ALTER PUBLICATION p SET (publish = 'insert') -> publication p
      ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC -> default acl
      CREATE SCHEMA IF NOT EXISTS made -> schema made
      CREATE TABLE IF NOT EXISTS other.made () -> table other.made
      DELETE FROM /* all */ ONLY "settings" -> table public.settings
      WITH gone AS (DELETE FROM U&"setting\\0073" RETURNING 1) SELECT -> table public.settings
      ALTER TABLE settings ADD b int -> table public.settings
      ALTER TYPE pair ADD ATTRIBUTE b int -> public.pair
      SELECT setval('s', 50) -> sequence public.s
      DO $$ BEGIN PERFORM setval('s', 50); END $$ -> sequence public.s
      REFRESH MATERIALIZED VIEW CONCURRENTLY m -> public.m
      CREATE VIEW mine AS TABLE settings; DELETE FROM mine -> table public.settings
      UPDATE v SET a = 2 -> public.
      DO $$ BEGIN IF true THEN DELETE FROM settings; END IF; END $$ -> table public.settings
      DO $$ BEGIN EXECUTE 'DELETE FROM ' || lower('SETTINGS'); END $$ -> table public.settings
      DO $$ BEGIN EXECUTE concat('ALTER DOMAIN ', 'd SET NOT NULL'); END $$ -> public.d
      CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM settings'; SELECT wipe() -> table public.settings
      """;

  @Test
  void eachIsRefusedWithItsLineAndChangesNothing() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      fleet.apply(SHARED, "--shared").assertCommitted();
      String before = fleet.node(0).dump();
      SoftAssertions all = new SoftAssertions();
      for (String line : STRAYS.lines().toList()) {
        String[] parts = line.split(" -> ", -1);
        Cli result =
            fleet.apply(
                (line.contains("CONCURRENTLY") ? "" : "ALTER TABLE users ADD more int;")
                    + "\n"
                    + parts[0]
                    + ";\nSELECT 1");
        all.assertThat(result.at("/error/line") + " " + result.at("/error/message"))
            .as(parts[0])
            .startsWith("2 the script changes ")
            .contains(parts[1]);
      }
      for (String script :
          List.of(
              "ALTER PUBLICATION p SET TABLE users",
              "ALTER EXTENSION plpgsql ADD TABLE users",
              "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET work_mem = 99', current_database()); END $$")) {
        all.assertThat(fleet.apply(script).exit()).as(script).isNotZero();
      }
      all.assertAll();
      assertThat(
              fleet
                  .apply("SELECT 1;\nDROP TABLE IF EXISTS t_2.users")
                  .assertAborted("0A000", 2)
                  .at("/error/message"))
          .contains("names the tenant t_2");
      assertThat(
              fleet
                  .apply("DO $$ BEGIN DELETE FROM settings; COMMIT; END $$", "--steps")
                  .assertAborted()
                  .at("/error/message"))
          .contains("changes table public.settings");
      assertThat(fleet.node(0).dump()).isEqualTo(before);
    }
  }

  @Test
  void whatOnlyUsesThemCommitsAndReachesANewTenant() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      fleet.apply(SHARED, "--shared").assertCommitted();
      fleet
          .apply(
              """
              ALTER TABLE users ADD setting int DEFAULT 1 REFERENCES settings, ADD m mood, ADD n d DEFAULT nextval('s');
              CREATE VIEW mine AS TABLE v;
              CREATE TYPE level AS ENUM ('low'); CREATE CAST (level AS int) WITH INOUT;
              ALTER PUBLICATION p ADD TABLE users;
              ALTER TABLE settings ADD IF NOT EXISTS a int; ANALYZE settings;
              CREATE TRIGGER log AFTER INSERT ON users EXECUTE FUNCTION log();
              DO $$ BEGIN EXECUTE format('INSERT INTO %I (email) VALUES (%L)', 'users', 'x'); END $$;
              DO $$ BEGIN EXECUTE format('CREATE TABLE own_events PARTITION OF events FOR VALUES IN (%L)', current_schema); END $$;
              INSERT INTO public.settings VALUES (2, 2) ON CONFLICT DO NOTHING;
              CREATE TEMP TABLE scratch (a int); INSERT INTO scratch VALUES (1);
              """)
          .assertCommitted();
      fleet
          .apply(
              """
              CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'DELETE FROM settings';
              CREATE FUNCTION own_log() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit VALUES (2); RETURN NULL; END';
              CREATE TABLE noted (id serial); CREATE TRIGGER log AFTER INSERT ON noted EXECUTE FUNCTION own_log();
              """)
          .assertCommitted();
      fleet
          .apply("INSERT INTO noted DEFAULT VALUES; SELECT setval('noted_id_seq', 7)")
          .assertCommitted();
      Tenants.assertActive(Tenants.add(fleet, "t_late"));
      assertThat(fleet.node(0).query("SELECT count(*) FROM audit")).containsExactly("6");
    }
  }

  @Test
  void aTenantThatCatchesUpDoesNotReachASharedObjectThatHasComeSince() {
    try (Fleet fleet = Tenants.withUsers(false)) {
      fleet.apply("SELECT 1;\nDROP COLLATION IF EXISTS c").assertCommitted();
      fleet.apply(SHARED, "--shared").assertCommitted();
      assertThat(Tenants.add(fleet, "t_late").json().path("error").toString())
          .contains("changes collation public.c", "\"line\":2");
      assertThat(fleet.node(0).query("SELECT to_regcollation('public.c')")).containsExactly("c");
    }
  }
}
