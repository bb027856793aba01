package dev.lockstep.migrate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Folders;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Liquibase's formatted SQL, beside the real Liquibase. */
@Tag("postgres")
class LiquibaseTest {
  private static final String LOG = "SELECT what FROM log ORDER BY n";

  private static final String FIRST =
      """
      --liquibase formatted sql
      --property name:word value:other dbms:h2
      --property name:word value:first
      --property name:word value:second

      --changeset team:1
      --comment: the log
      CREATE TABLE log (n serial, what text);
      --rollback DROP TABLE log;

      --changeset team:routine splitStatements:false
      CREATE PROCEDURE ran(text) LANGUAGE plpgsql AS $$ BEGIN INSERT INTO log (what) VALUES ($1); END $$
      /* liquibase rollback
      DROP PROCEDURE ran;
      */

      --changeset team:always runAlways:true
      CALL ran('always');

      --changeset team:changing runOnChange:true
      CALL ran('changing ${word}');

      --changeset "a team":delimited endDelimiter:/
      CALL ran('a / b')
      /
      CALL ran('c')
      /

      --changeset team:ignoring
      --ignoreLines:1
      CALL ran('ignored');
      --ignoreLines:start
      CALL ran('ignored');
      --ignoreLines:end
      CALL ran('kept');

      --changeset team:index runInTransaction:false
      CREATE INDEX CONCURRENTLY i ON log (n);
      """;

  private static final List<String> FILTERS =
      List.of(
          "dbms:h2",
          "dbms:h2,postgresql",
          "dbms:!postgresql",
          "dbms:!h2",
          "dbms:none",
          "dbms:all",
          "ignore:true",
          "context:test",
          "context:prod",
          "context:!test",
          "contextFilter:\"prod and !eu\"",
          "context:\"(test or eu) and prod\"",
          "context:test,eu",
          "context:@test",
          "labels:v1",
          "labels:v2",
          "labels:v1,draft");

  private static final List<String> GUARDS =
      List.of(
          "onFail:MARK_RAN~--precondition-sql-check expectedResult:99 SELECT count(*) FROM log",
          "onFail:MARK_RAN~--precondition-sql-check expectedResult:'it s' SELECT 'it s';",
          "onFail:MARK_RAN~--precondition-sql-check expectedResult:t SELECT true",
          "onFail:MARK_RAN~--precondition-sql-check expectedResult:true SELECT true",
          "onFail:MARK_RAN onError:MARK_RAN~--precondition-sql-check expectedResult:1 SELECT 1 WHERE false",
          "onFail:MARK_RAN~--precondition-sql-check expectedResult:1 SELECT 1~--precondition-sql-check expectedResult:1 SELECT 2",
          "onFail:WARN~--precondition-sql-check expectedResult:1 SELECT 2",
          "onError:MARK_RAN~--precondition-sql-check expectedResult:1 SELECT 1 FROM nothing",
          "onFail:HALT~--precondition-table-exists table:LOG",
          "onFail:MARK_RAN~--precondition-table-exists table:log schema:other",
          "onFail:MARK_RAN~--precondition-view-exists view:nothing");

  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  /** The master changelog runs the files against the order of their names. */
  private final Path folder =
      Folders.of(
          String.join(
              "\n",
              "master.yaml | databaseChangeLog:~  - include:~      file: z/first.sql~  - include:~      file: nested.xml~      relativeToChangelogFile: true",
              "nested.xml | <databaseChangeLog xmlns='http://www.liquibase.org/xml/ns/dbchangelog' xmlns:xsi='http://www.w3.org/2001/XMLSchema-instance'"
                  + " xsi:schemaLocation='http://www.liquibase.org/xml/ns/dbchangelog http://www.liquibase.org/xml/ns/dbchangelog/dbchangelog-latest.xsd'>"
                  + "<includeAll path='a/'/></databaseChangeLog>",
              "z/first.sql | " + FIRST.replace('\n', '~'),
              "a/1-filters.sql | --liquibase formatted sql~" + sets(FILTERS, " "),
              "a/2-guards.sql | --liquibase formatted sql~" + sets(GUARDS, "~--preconditions "),
              "a/3-raw.sql | CALL ran('raw');",
              "unused.sql | CALL ran('unused');"));

  private static String sets(List<String> each, String before) {
    return IntStream.range(0, each.size())
        .mapToObj(
            i ->
                "--changeset team:"
                    + i
                    + before
                    + each.get(i)
                    + "~CALL ran($$"
                    + each.get(i).replace('~', ' ').replace("--", "").replace(";", "")
                    + "$$);~")
        .collect(Collectors.joining());
  }

  @Test
  void runsWhatLiquibaseRunsAlsoAfterAnEdit() {
    Database oracle = Database.oracle();
    for (int run = 0; run < 2; run++) {
      liquibase(oracle);
      Cli result = migrate();
      assertThat(result.exit()).as(result.toString()).isZero();
      assertThat(result.err()).contains("unused.sql is not included");
      fleet.nodes.forEach(node -> assertThat(node.query(LOG)).isEqualTo(oracle.query(LOG)));
      edit();
    }
    assertThat(oracle.query(LOG)).endsWith("always", "changing again first", "appended");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void takesOverFromLiquibase(boolean edited) {
    Database oracle = Database.oracle();
    Stream.concat(fleet.nodes.stream(), Stream.of(oracle)).forEach(this::liquibase);
    migrate().assertStopped(2, "--import");
    if (edited) {
      edit();
    }
    liquibase(oracle);
    Cli result = migrate("--import");
    assertThat(result.exit()).as(result.toString()).isZero();
    fleet.nodes.forEach(node -> assertThat(node.query(LOG)).isEqualTo(oracle.query(LOG)));
  }

  @Test
  void eachNodeChecksAPreconditionAndOneThatHaltsChangesNone() {
    fleet.node(0).byHand("CREATE TABLE t AS SELECT 1 AS a");
    String guarded =
        "db/a.sql | --liquibase formatted sql~--changeset team:1~--preconditions onFail:%s~--precondition-sql-check expectedResult:0 SELECT count(to_regclass('t'))~CREATE TABLE t AS SELECT 2 AS a;~%s";
    Path own = Folders.of(guarded.formatted("HALT", ""));
    assertThat(fleet.run("migrate", own.toString()).at("/error/message"))
        .isEqualTo("the precondition at line 4 expects 0, and got 1");
    Folders.add(own, guarded.formatted("MARK_RAN", "SELECT 1 / 0"));
    assertThat(fleet.run("migrate", own.toString()).at("/error/line")).isEqualTo("6");
    assertThat(fleet.node(1).has("t")).isFalse();
    Folders.add(own, guarded.formatted("MARK_RAN", ""));
    assertThat(fleet.run("migrate", own.toString()).exit()).isZero();
    assertThat(fleet.nodes).flatExtracting(node -> node.query("TABLE t")).containsExactly("1", "2");
    assertThat(fleet.run("migrate", own.resolve("db").toString()).at("/state"))
        .isEqualTo("up-to-date");
  }

  @Test
  void anyChecksumHoldsOnlyUntilTheChangeSetRunsOnChange() {
    String set =
        "a.sql | --liquibase formatted sql~--changeset team:1 %s~--validCheckSum: ANY~CREATE TABLE %s ()";
    Path own = Folders.of(set.formatted("", "t1"));
    for (String next :
        List.of(
            set.formatted("", "t1"),
            set.formatted("", "t2"),
            set.formatted("runOnChange:true", "t3"))) {
      assertThat(fleet.run("migrate", Folders.add(own, next).toString()).exit()).isZero();
    }
    assertThat(Stream.of("t1", "t2", "t3").filter(fleet.node(0)::has)).containsExactly("t1", "t3");
  }

  private void edit() {
    Folders.add(
        folder,
        "z/first.sql | "
            + FIRST.replace("changing $", "changing again $").replace('\n', '~')
            + "--changeset team:new~CALL ran('appended');");
  }

  private void liquibase(Database node) {
    RealTools.liquibase(node, folder, "master.yaml", "prod,eu", "v1 and !draft");
  }

  private Cli migrate(String... flags) {
    return fleet.run(
        Cli.join(
            new String[] {
              "migrate",
              folder.toString(),
              "--context",
              "prod,eu",
              "--label-filter",
              "v1 and !draft"
            },
            flags));
  }

  @Test
  void readsGeneratedChangeSetLinesAsLiquibaseDoes() {
    Random random = new Random(25);
    List<String> pairs =
        List.of(
            "dbms:h2",
            "dbms:postgresql",
            "dbms:h2,postgresql",
            "dbms:!postgresql",
            "dbms:!h2",
            "dbms:all",
            "dbms:h2, postgresql",
            "context:test",
            "context:prod",
            "context:\"test or eu\"",
            "context:!prod",
            "contextFilter:prod",
            "contextFilter:test",
            "labels:v1",
            "labels:draft",
            "labels:\"v1, draft\"",
            "runAlways:true",
            "runAlways:false",
            "runAlways:TRUE",
            "runOnChange:true",
            "ignore:true",
            "ignore:false",
            "splitStatements:false",
            "failOnError:true");
    StringBuilder log =
        new StringBuilder(
            "log.sql | --liquibase formatted sql~--changeset team:0~CREATE TABLE ran (n serial, line text);~");
    for (int i = 1; i <= 120; i++) {
      String line =
          random
              .ints(1 + random.nextInt(3), 0, pairs.size())
              .mapToObj(pairs::get)
              .map(
                  pair ->
                      random.nextInt(5) == 0 && !pair.contains("\"")
                          ? pair.replace(":", ": ")
                          : pair)
              .map(pair -> random.nextInt(5) == 0 ? pair.toUpperCase(Locale.ROOT) : pair)
              .collect(Collectors.joining(List.of(" ", "\t", "  ").get(random.nextInt(3))));
      line =
          random.nextInt(3) == 0
              ? "(" + line + (line.matches("(?i).*(context|labels)\\S*\\s?\\S*") ? " )" : ")")
              : line;
      log.append(
          "--changeset team:%d %s~INSERT INTO ran (line) VALUES ('%1$d %2$s');~"
              .formatted(i, line));
    }
    Path own = Folders.of(log.toString());
    Database oracle = Database.oracle();
    for (int run = 0; run < 2; run++) {
      RealTools.liquibase(oracle, own, "log.sql", "prod,eu", "!draft");
      Cli result =
          fleet.run("migrate", own.toString(), "--context", "prod,eu", "--label-filter", "!draft");
      assertThat(result.exit()).as(result.toString()).isZero();
      assertThat(result.err()).contains("no value follows");
      assertThat(fleet.node(0).query("SELECT line FROM ran ORDER BY line"))
          .containsExactlyElementsOf(oracle.query("SELECT line FROM ran ORDER BY line"));
    }
  }

  @Test
  void changeSetsWithOneIdInFilesOfOneNameRunOnce() {
    String set =
        " | --liquibase formatted sql~--changeset bob:1~CREATE TABLE IF NOT EXISTS ran (n int); INSERT INTO ran VALUES (%d);\n";
    Path own =
        Folders.of(
            "db/data.sql"
                + set.formatted(1)
                + "db/v2/data.sql"
                + set.formatted(2)
                + "db/master.yaml | databaseChangeLog:~  - include: {file: v2/data.sql, relativeToChangelogFile: true}~  - include: {file: data.sql, relativeToChangelogFile: true}");
    fleet.nodes.forEach(
        node -> RealTools.liquibase(node, own.resolve("db"), "master.yaml", "", ""));
    assertThat(fleet.run("migrate", own.resolve("db").toString(), "--import").exit()).isZero();
    assertThat(fleet.run("migrate", own.toString()).at("/state")).isEqualTo("up-to-date");
    assertThat(fleet.node(0).query("TABLE ran")).containsExactly("2", "1");
  }
}
