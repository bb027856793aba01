package dev.lockstep.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * On generated online scripts: what passes the gate is not refused, a live plan foretells each
 * refusal, and following the hints gets the script through.
 */
@Tag("postgres")
@Tag("long")
class PlanAgreementTest {
  private static final int SCRIPTS = Integer.getInteger("lockstep.scripts", Needs.SOAK ? 1000 : 30);
  private static final long SEED = Long.getLong("lockstep.seed", 1);

  private static final String SCHEMA =
      """
      CREATE DOMAIN code_X AS int; CREATE DOMAIN positive_X AS int CHECK (VALUE > 0);
      CREATE FUNCTION fixed_X() RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN 1; END';
      CREATE FUNCTION keep_X() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
      CREATE TABLE t_X (id int PRIMARY KEY, mail text UNIQUE, status text, a int, proved int CHECK (proved IS NOT NULL), code code_X, UNIQUE (a, proved));
      CREATE TABLE bare_X (id int NOT NULL, a int); CREATE UNIQUE INDEX bare_X_id ON bare_X (id);
      CREATE TABLE fired_X (id int PRIMARY KEY, a int); CREATE TRIGGER keep BEFORE UPDATE ON fired_X FOR EACH ROW EXECUTE FUNCTION keep_X();
      CREATE TABLE p_X (day timestamptz NOT NULL) PARTITION BY RANGE (day); CREATE TABLE rest_X PARTITION OF p_X DEFAULT;
      ALTER TABLE rest_X ADD CHECK (day < '2030-01-01' OR day >= '2031-01-01');
      CREATE TABLE q_X (day timestamptz NOT NULL) PARTITION BY RANGE (day);
      CREATE TABLE old_X (day timestamptz NOT NULL CHECK (day >= '2020-01-01' AND day < '2021-01-01'));
      INSERT INTO t_X SELECT g, 'm' || g, CASE WHEN g % 100 = 0 THEN 'rare' ELSE 'NEW' END, g, g, g FROM generate_series(1, 300) g;
      INSERT INTO bare_X SELECT id, a FROM t_X; INSERT INTO fired_X TABLE bare_X;
      INSERT INTO p_X SELECT '2019-06-01' FROM t_X; INSERT INTO old_X SELECT '2020-06-01' FROM t_X;
      ANALYZE t_X, bare_X, fired_X;
      """;

  /** None of them fails, in whatever order they run. */
  private static final List<String> STATEMENTS =
      """
      UPDATE t_X SET status = 'new' WHERE status = 'NEW'
      UPDATE t_X SET status = 'odd' WHERE status = 'rare'
      UPDATE t_X SET status = 'one' WHERE mail = 'm7'
      UPDATE t_X SET status = 'two' WHERE a = 8 AND proved = 8
      UPDATE t_X t SET status = v.status FROM (VALUES (1, 'x'), (2, 'y')) v (id, status) WHERE v.id = t.id
      UPDATE t_X t SET code = b.a FROM bare_X b WHERE b.id = t.id
      UPDATE t_X SET code = code + 1
      UPDATE fired_X SET a = a + 1
      DELETE FROM fired_X WHERE a % 2 = 0 OR id > 200
      DELETE FROM fired_X WHERE id IN (3, 5)
      DO $$ BEGIN END $$
      DO $$ DECLARE v int := 5; BEGIN UPDATE t_X SET status = 'var' WHERE id = v; END $$
      DO $$ BEGIN UPDATE t_X SET status = 'few' WHERE a < 4; END $$
      DO $$ BEGIN ALTER TABLE t_X ADD inner_checked positive_X; END $$
      ALTER TABLE bare_X ADD PRIMARY KEY USING INDEX bare_X_id
      ALTER TABLE t_X ALTER proved SET NOT NULL
      ALTER TABLE t_X ALTER a SET NOT NULL
      ALTER TABLE t_X ADD plain int
      ALTER TABLE t_X ADD fixed int DEFAULT fixed_X()
      ALTER TABLE t_X ADD checked positive_X
      ALTER TABLE bare_X ALTER a TYPE bigint
      ALTER TABLE t_X ADD CHECK (id > 0)
      ALTER TABLE bare_X ADD FOREIGN KEY (id) REFERENCES t_X
      CREATE INDEX ON t_X (status)
      ALTER DOMAIN code_X ADD CHECK (VALUE > 0)
      ALTER DOMAIN code_X ADD CHECK (VALUE < 9999) NOT VALID
      CREATE TABLE proven_X PARTITION OF p_X FOR VALUES FROM ('2030-01-01') TO ('2031-01-01')
      CREATE TABLE unproven_X PARTITION OF p_X FOR VALUES FROM ('2040-01-01') TO ('2041-01-01')
      ALTER TABLE q_X ATTACH PARTITION old_X FOR VALUES FROM ('2020-01-01') TO ('2021-01-01')
      CREATE TABLE copy_X AS SELECT id FROM t_X
      """
          .lines()
          .toList();

  private static final Pattern CUT = Pattern.compile("Put a COMMIT before line (\\d+)");
  private static final Pattern ALLOW =
      Pattern.compile("\"(-- lockstep: allow [^\"]+)\" above line (\\d+)");

  @AutoClose private final Fleet fleet = Fleet.on(0);
  private final Set<String> outcomes = new TreeSet<>();

  @BeforeEach
  void makeEveryTableBig() {
    fleet
        .node(0)
        .execute(
            "ALTER DATABASE "
                + fleet.node(0).name()
                + " SET lockstep.big_table = 1; ALTER DATABASE "
                + fleet.node(0).name()
                + " SET lockstep.many_rows = 50");
  }

  @Test
  void eachStatementAlone() {
    STATEMENTS.forEach(statement -> check(List.of(statement), false));
    assertThat(outcomes).contains("passed the gate", "batch", "allow");
  }

  @Test
  @Tag("long")
  void severalTogether() {
    check(
        List.of("ALTER TABLE t_X ADD plain int", "CREATE TABLE copy_X AS SELECT id FROM t_X"),
        true);
    Random random = new Random(SEED);
    for (int script = 0; script < SCRIPTS; script++) {
      check(
          random
              .ints(0, STATEMENTS.size())
              .distinct()
              .limit(2 + random.nextInt(3))
              .mapToObj(STATEMENTS::get)
              .toList(),
          random.nextBoolean());
    }
    assertThat(outcomes).contains("steps", "commit", "batch");
  }

  private void check(List<String> statements, boolean steps) {
    String suffix = Cluster.name("case");
    String schema = SCHEMA.replace("_X", "_" + suffix);
    fleet.apply(schema).assertCommitted();
    List<String> lines =
        statements.stream()
            .map(statement -> statement.replace("_X", "_" + suffix) + ";")
            .collect(Collectors.toCollection(ArrayList::new));
    List<String> flags =
        new ArrayList<>(steps ? List.of("--online", "--steps") : List.of("--online"));
    Path folder =
        Folders.of(
            "V1__x.sql | "
                + schema.replace('\n', '~')
                + "\nV2__x.sql | "
                + String.join("~", lines)
                + "\nV2__x.sql.conf | executeInTransaction="
                + !steps);
    boolean passes =
        Cli.run("plan", "--online", "--fail-on", "any", "--from", "2", folder.toString()).exit()
            == 0;
    for (int attempt = 0; ; attempt++) {
      String script = String.join("\n", lines);
      String[] given = flags.toArray(String[]::new);
      Cli live =
          fleet.run(
              Cli.join(
                  new String[] {
                    "plan",
                    "--live",
                    Unchecked.get(() -> Files.writeString(Cluster.folder(), script)).toString()
                  },
                  given));
      Cli run = fleet.apply(script, given);
      String story =
          flags
              + "\n"
              + script
              + "\n"
              + run.at("/error/message")
              + "\n"
              + run.at("/error/hint")
              + "\n"
              + live.json().findValues("obstacles")
              + live.err();
      assertThat(live.exit()).as(story).isEqualTo(run.exit());
      if (run.exit() == 0) {
        outcomes.add(passes ? "passed the gate" : "ran");
        return;
      }
      assertThat(passes).as(story).isFalse();
      assertThat(run.at("/error/sqlstate")).as(story).isEqualTo("0A000");
      assertThat(attempt).as(story).isLessThan(8);
      if (run.json()
          .path("steps")
          .findValuesAsText("state")
          .contains("committed")) { // What has committed would run twice.
        fleet
            .apply(
                "DROP TABLE t_X, bare_X, fired_X, p_X, q_X CASCADE; DROP TABLE IF EXISTS old_X, copy_X; DROP DOMAIN code_X, positive_X; DROP FUNCTION fixed_X, keep_X;"
                        .replace("_X", "_" + suffix)
                    + schema)
            .assertCommitted();
      }
      follow(run, lines, flags, story);
    }
  }

  /**
   * Does what the hint says first. Advice that needs other statements is followed in {@link
   * AdviceTest}.
   */
  private void follow(Cli refused, List<String> lines, List<String> flags, String story) {
    String hint = refused.at("/error/hint");
    List<String> before = List.copyOf(lines);
    Matcher cut = CUT.matcher(hint);
    Matcher allow = ALLOW.matcher(hint);
    assertThat(allow.find()).as(story).isTrue();
    int line = Integer.parseInt(allow.group(2));
    if (hint.contains("--steps")) {
      assertThat(flags).as(story).doesNotContain("--steps");
    }
    String way = hint.substring(0, hint.indexOf("To let it block"));
    if (way.matches("(Run it as a backfill|To fire it).*")) {
      outcomes.add("batch");
      lines.add(lineOfWrite(lines, line, way) - 1, "-- lockstep: batch");
    } else if (cut.find() || way.contains("Use --steps")) {
      flags.addAll(way.contains("--steps") ? List.of("--steps") : List.of());
      outcomes.add(cut.find(0) ? "commit" : "steps");
      if (cut.find(0)) {
        int at = Integer.parseInt(cut.group(1)) - 1;
        while (at > 0 && lines.get(at - 1).startsWith("--")) {
          at--;
        }
        assertThat(before.get(at - 1)).as(story).isNotEqualTo("COMMIT;");
        lines.add(at, "COMMIT;");
      }
    } else {
      outcomes.add("allow");
      lines.add(line - 1, allow.group(1));
    }
  }

  private static int lineOfWrite(List<String> lines, int line, String way) {
    return !way.startsWith("To fire")
        ? line
        : 1
            + IntStream.range(0, lines.size())
                .filter(i -> lines.get(i).startsWith("UPDATE fired"))
                .findFirst()
                .orElseThrow();
  }
}
