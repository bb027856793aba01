package dev.lockstep.membership;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Needs;
import dev.lockstep.input.Limits;
import dev.lockstep.schemas.Declare;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
class DriftTest {
  private static final String SCHEMA =
      """
      CREATE SCHEMA app;
      CREATE TYPE mood AS ENUM ('sad', 'glad');
      CREATE DOMAIN positive AS int CHECK (VALUE > 0);
      CREATE TABLE t (id int PRIMARY KEY, a varchar(9) CHECK (a IN ('x', 'y')), b int DEFAULT 1, c int, CHECK (b BETWEEN 1 AND 5 AND c > 0));
      CREATE INDEX t_b ON t (b) WHERE a IN ('x', 'y');
      CREATE TABLE ordered (a int, b int);
      CREATE TABLE p (a int REFERENCES t) PARTITION BY RANGE (a);
      CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10);
      CREATE VIEW v AS SELECT id FROM t WHERE a IN ('x', 'y');
      CREATE SEQUENCE s;
      CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
      CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f();
      CREATE POLICY own ON t USING (id > 0);
      CREATE PUBLICATION feed FOR TABLE ordered; CREATE CAST (mood AS int) WITH INOUT; CREATE COLLATION plain (locale = 'C');
      CREATE OPERATOR === (leftarg = int, rightarg = int, function = int4eq);
      CREATE TABLE child (id int REFERENCES t); CREATE TABLE owned (); CREATE TABLE granted (); CREATE TABLE noted ()
      """;

  /** What is done by hand to one node, and the one line that it must cause. */
  private static final List<String> PLANTED =
      """
      DROP SCHEMA app | schema app missing
      CREATE TABLE stray (id serial PRIMARY KEY) | table public.stray extra
      ALTER TABLE t ADD d int | column public.t.d extra
      ALTER TABLE t ALTER c TYPE bigint | column public.t.c type
      ALTER TABLE t ALTER b SET DEFAULT 2 | column public.t.b default
      ALTER TABLE t ALTER a SET NOT NULL | column public.t.a not null
      ALTER TABLE t ALTER id SET (n_distinct = 5) | column public.t.id options
      ALTER TABLE ordered DROP a, ADD a int | table public.ordered column order
      ALTER TABLE t DROP CONSTRAINT t_a_check | constraint public.t.t_a_check missing
      ALTER DOMAIN positive DROP CONSTRAINT positive_check | constraint public.positive.positive_check missing
      DROP INDEX t_b; CREATE UNIQUE INDEX t_b ON t (b) | index public.t_b definition
      ALTER TABLE p DETACH PARTITION p1; ALTER TABLE p ATTACH PARTITION p1 FOR VALUES FROM (0) TO (20) | partition public.p1 bounds
      CREATE OR REPLACE VIEW v AS SELECT id FROM t | view public.v definition
      ALTER TABLE child DISABLE TRIGGER ALL | constraint public.child.child_id_fkey disabled
      ALTER SEQUENCE s INCREMENT 2 | sequence public.s settings
      ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad' | type public.mood definition
      ALTER FUNCTION f SECURITY DEFINER | function public.f() definition
      ALTER TABLE t DISABLE TRIGGER g | trigger public.t.g fires
      ALTER POLICY own ON t USING (true) | policy public.t.own using
      ALTER PUBLICATION feed SET (publish = 'insert') | publication feed publishes
      ALTER PUBLICATION feed ADD TABLE noted | publication public.noted.feed extra
      DROP CAST (mood AS int); CREATE CAST (mood AS int) WITH INOUT AS IMPLICIT | cast public.mood to integer context
      CREATE CAST (bigint AS mood) WITH INOUT | cast public.mood from bigint extra
      DROP OPERATOR === (int, int); CREATE OPERATOR === (leftarg = int, rightarg = int, function = int4ne); ALTER OPERATOR === (int, int) OWNER TO pg_monitor | operator public.===(integer,integer) function, owner
      DROP COLLATION plain; CREATE COLLATION plain (locale = 'POSIX'); ALTER COLLATION plain OWNER TO pg_monitor | collation public.plain locale, owner
      INSERT INTO pg_seclabel VALUES ('t'::regclass, 'pg_class'::regclass, 2, 'anon', 'MASKED') | security label public.t.a.anon extra
      CREATE EXTENSION pg_trgm | extension pg_trgm extra
      ALTER TABLE owned OWNER TO pg_monitor | table public.owned owner
      GRANT SELECT ON granted TO PUBLIC | table public.granted grants
      COMMENT ON TABLE noted IS 'by hand' | table public.noted comment
      """
          .lines()
          .toList();

  @Test
  void findsOnePlantedDifferenceOfEachKindAndNamesTheNode() {
    try (Fleet fleet = Fleet.ofThree()) {
      fleet.apply(SCHEMA).assertCommitted();
      assertThat(fleet.text("drift"))
          .isEqualTo(new Cli(0, "No drift: 3 nodes have the same schema at version 1.\n", ""));
      PLANTED.forEach(planted -> fleet.node(0).execute(planted.split(" \\| ", -1)[0]));
      Cli drift = fleet.run("drift");
      assertThat(drift.exit() + drift.json().path("differing").toString()).isEqualTo("1[\"a\"]");
      assertThat(lines(drift))
          .containsExactlyInAnyOrderElementsOf(
              PLANTED.stream().map(planted -> planted.split(" \\| ", -1)[1]).toList());
      assertThat(fleet.text("drift").out())
          .contains("column public.t.c: changed on node a\n  - type: integer\n  + type: bigint\n")
          .contains("node a differs from the majority.\n");
    }
  }

  @Test
  void oidsDroppedColumnsSequenceValuesAndIgnoredObjectsAreNoDrift() {
    try (Fleet fleet = Fleet.on(0, 1)) {
      fleet.apply(SCHEMA).assertCommitted();
      fleet
          .node(1)
          .byHand(
              "ALTER TABLE ordered DROP b",
              "ALTER TABLE ordered ADD b int",
              "SELECT setval('s', 99)",
              "GRANT SELECT ON granted TO PUBLIC",
              "REVOKE SELECT ON granted FROM PUBLIC");
      assertThat(lines(fleet.run("drift"))).isEmpty();
      fleet
          .node(1)
          .byHand(
              "CREATE SCHEMA scratch",
              "CREATE TABLE scratch.x (id serial PRIMARY KEY)",
              "CREATE INDEX tmp_i ON t (c)",
              "ALTER TABLE t ADD note text");
      assertThat(fleet.text("drift").out()).contains("no majority");
      assertThat(
              fleet
                  .run(
                      "drift",
                      "--ignore",
                      "Scratch",
                      "--ignore",
                      "index:tmp_*",
                      "--ignore",
                      "t.note")
                  .exit())
          .isZero();
      assertThat(
              lines(
                  fleet.run(
                      "drift",
                      "--ignore",
                      "scratch",
                      "--ignore",
                      "table:tmp_*",
                      "--ignore",
                      "t.note")))
          .containsExactly("index public.tmp_i extra");
      fleet.run("drift", "--ignore", " ").assertStopped(2, "patterns");
      fleet.stopWorker(1);
      fleet.awaitNodes("active", "down");
      Cli partial = fleet.run("drift");
      assertThat(partial.exit() + partial.at("/skipped/0/node")).isEqualTo("3b");
    }
  }

  @Test
  void aRequestsPatternsCountOnTopOfAFullListOfTheFleets() throws Exception {
    try (Fleet fleet = Fleet.on(0)) {
      List<String> full = IntStream.range(0, Limits.PATTERNS).mapToObj(i -> "local" + i).toList();
      Cluster.shared().orchestrator.request(fleet.name, new Declare(List.of(), full, null, null));
      fleet.apply("CREATE TABLE t ()").assertCommitted();
      Database late = Database.create(Cluster.server(1));
      late.byHand("CREATE TABLE local99 ()", "CREATE TABLE mine ()");
      fleet.add(late, "--ignore", "mine");
      fleet.awaitActive();
      assertThat(late.has("t")).isTrue();
      assertThat(fleet.run("drift", "--ignore", "mine").exit()).isZero();
    }
  }

  @Test
  @Tag("superuser")
  void aDumpAndRestoreRaisesNoAlarm() {
    Database original = Database.create(Cluster.server(0));
    original.psql(Needs.sample("pagila/pagila-schema.sql"));
    original.execute(SCHEMA);
    Database restored = Database.create(Cluster.server(1));
    original.dumpInto(restored, false);
    try (Fleet fleet = new Fleet(List.of(original, restored))) {
      fleet.startWorker(0);
      fleet.startWorker(1);
      fleet.awaitActive();
      assertThat(fleet.text("drift").out()).startsWith("No drift: 2 nodes");
    }
  }

  @Test
  @Tag("superuser")
  void theWorkersRolesCountAsOne() {
    Database other = Database.create(Cluster.server(1));
    String role = Cluster.name("deploy");
    try (Fleet fleet = new Fleet(List.of(Database.create(Cluster.server(0)), other))) {
      fleet.nodes.forEach(node -> node.execute("CREATE ROLE " + role + " LOGIN SUPERUSER"));
      fleet.startWorker(0);
      fleet.startWorker(1, other.url().replace(Cluster.ROLE + "@", role + "@"));
      fleet
          .apply("CREATE TABLE own (); CREATE TABLE given (); ALTER TABLE given OWNER TO " + role)
          .assertCommitted();
      assertThat(lines(fleet.run("drift"))).isEmpty();
    }
  }

  @Test
  void aPasswordInAFunctionIsNotShown() {
    try (Fleet fleet = Fleet.on(0, 1)) {
      fleet.apply("CREATE FUNCTION link() RETURNS text RETURN 'host=a'").assertCommitted();
      fleet
          .node(1)
          .byHand(
              "CREATE OR REPLACE FUNCTION link() RETURNS text RETURN 'host=a password=hunter2'");
      assertThat(fleet.run("drift").out()).contains("password=").doesNotContain("hunter2");
    }
  }

  private static List<String> lines(Cli drift) {
    assertThat(drift.json().has("differences")).as(drift.toString()).isTrue();
    return drift
        .json()
        .path("differences")
        .valueStream()
        .map(
            each ->
                each.path("kind").asText()
                    + " "
                    + each.path("object").asText()
                    + " "
                    + (each.has("facets")
                        ? String.join(", ", each.path("facets").findValuesAsText("name"))
                        : each.path("change").asText()))
        .toList();
  }

  @Test
  void optionsCountOnlyIfAUserCanSetThemAndInAnyOrder() {
    try (Fleet fleet = Fleet.on(0, 1)) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      fleet.node(0).byHand("ALTER TABLE t ALTER a SET (n_distinct = 5, n_distinct_inherited = 6)");
      fleet.node(1).byHand("ALTER TABLE t ALTER a SET (n_distinct_inherited = 6, n_distinct = 5)");
      // As a later minor release might note something of its own.
      fleet
          .node(1)
          .execute(
              "UPDATE pg_attribute SET attoptions = attoptions || '{internal=1}' WHERE attrelid = 't'::regclass AND attname = 'a'");
      assertThat(lines(fleet.run("drift"))).isEmpty();
    }
  }
}
