package dev.lockstep.capture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Needs;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What becomes of each kind of statement. The command is psql. */
class AnyCommandTest {
  private static Database applied(Project project) {
    Database database = Database.oracle();
    project.files().forEach(name -> database.psql(project.captured.resolve(name), "-1"));
    return database;
  }

  @Test
  void keepsWhatWasCommittedAndNothingElse() {
    Project project =
        Project.psql(
            """
            SET timezone = 'Asia/Tokyo';
            SET datestyle = 'SQL, DMY';
            SELECT pg_advisory_lock(1), count(*) FROM pg_class;
            BEGIN;
            CREATE TABLE item (id serial PRIMARY KEY, name text UNIQUE, at timestamptz, code uuid DEFAULT gen_random_uuid(), made timestamptz DEFAULT now());
            COPY item (name, at) FROM stdin;
            a\\tb\t02/01/2001 09:00
            \\.
            SAVEPOINT s; INSERT INTO item (name) VALUES ('outer');
            SAVEPOINT s; INSERT INTO item (name) VALUES ('inner'); RELEASE s;
            ROLLBACK TO s;
            INSERT INTO item (name) VALUES (E'a\\tb');
            ROLLBACK TO s;
            INSERT INTO item (name) VALUES ('kept');
            SELECT name FROM item;
            COMMIT;
            BEGIN; CREATE TABLE undone (); ROLLBACK;
            BEGIN; CREATE TABLE failed (); SELECT 1 / 0; COMMIT;
            CREATE TABLE halfway () \\; SELECT 1 / 0;
            BEGIN; LOCK item; SET LOCAL TIME ZONE INTERVAL '+00:00' HOUR TO MINUTE; ALTER TABLE item ADD since timestamptz DEFAULT '2001-01-01 00:00'; COMMIT;
            BEGIN; LOCK item; CREATE TABLE archive AS SELECT name FROM item; COMMIT;
            BEGIN; CREATE TABLE unfinished ();
            """);
    assertThat(project.captures().err())
        .contains("Warning: this statement has failed", "duplicate key");
    assertThat(project.files())
        .containsExactly("0001_create_item.sql", "0002_alter_item.sql", "0003_lock.sql");
    assertThat(project.file("0001") + project.file("0002"))
        .doesNotContain("advisory", "pg_class", "SAVEPOINT", "LOCK");
    assertThat(project.file("0003")).contains("LOCK item;");
    Database database = applied(project);
    assertThat(database.query("SELECT relname FROM pg_stat_user_tables ORDER BY 1"))
        .containsExactly("archive", "item");
    assertThat(
            database.query(
                "SELECT concat_ws(' ', name, at = '2001-01-02Z', since = '2001-01-01Z') FROM item ORDER BY id"))
        .containsExactly("a\tb t t", "kept t");
  }

  @Test
  void namesEveryTransactionThatLearnsOfRowsAndWritesOnlyThoseBefore() {
    List<String> reads =
        List.of(
            "SELECT count(*) FROM item",
            "SELECT 1 FROM pg_class WHERE EXISTS (TABLE recent)",
            "SELECT how_many()",
            "INSERT INTO item VALUES (how_many()) RETURNING id",
            "SELECT nextval('item_id_seq')",
            "SELECT now()",
            "DO 'BEGIN PERFORM set_config(''my.count'', count(*)::text, true) FROM item; END'; SELECT current_setting('my.count')",
            "SELECT reltuples FROM pg_class",
            "DECLARE c CURSOR FOR SELECT * FROM item",
            "UPDATE item SET id = id RETURNING id",
            "WITH gone AS (DELETE FROM part RETURNING item) SELECT count(*) FROM gone",
            "COPY item TO stdout",
            "CREATE TABLE twin (id int); INSERT INTO twin SELECT id FROM item; TABLE twin",
            "SAVEPOINT s; INSERT INTO part VALUES (7); ROLLBACK TO s",
            "SAVEPOINT s; INSERT INTO item VALUES (99); ROLLBACK TO s",
            "GRANT SELECT ON item TO lockstep_capture",
            "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC; EXPLAIN SELECT * FROM item");
    Project project =
        Project.psql(
            """
            BEGIN;
            CREATE TABLE item (id serial PRIMARY KEY);
            CREATE TABLE part (item int REFERENCES item);
            CREATE VIEW recent AS TABLE item;
            CREATE FUNCTION how_many() RETURNS bigint LANGUAGE sql STABLE AS 'SELECT count(*) FROM item';
            CREATE FUNCTION tidy() RETURNS void LANGUAGE sql AS 'DELETE FROM part';
            SELECT tidy();
            INSERT INTO item VALUES (99);
            COMMIT;
            """
                + IntStream.range(0, reads.size())
                    .mapToObj(
                        i -> "BEGIN; CREATE TABLE t%d (); %s; COMMIT;\n".formatted(i, reads.get(i)))
                    .collect(Collectors.joining()));
    Cli run = project.capture("--json");
    assertThat(run.exit()).as(run.toString()).isEqualTo(2);
    assertThat(run.json().path("refused").findValuesAsText("migration"))
        .isEqualTo(
            IntStream.range(0, reads.size())
                .mapToObj(i -> "the transaction create_t" + i)
                .toList());
    assertThat(project.files()).as(run.err()).containsExactly("0001_create_item.sql");
    assertThat(project.file("0001")).contains("SELECT tidy();");
    assertThat(run.at("/refused/0/draft"))
        .contains("CREATE TABLE t0 ();", "<the missing work goes here>");
  }

  @Test
  void assertsWhatItHasReadFromTheTablesThatAreTheSameEverywhere() {
    Database node = Database.oracle();
    node.byHand(
        "CREATE TABLE plan (id serial PRIMARY KEY, name text)",
            "INSERT INTO plan (name) VALUES ('free'), ('secret')",
        "CREATE TABLE customer (plan int REFERENCES plan)", "INSERT INTO customer VALUES (1)");
    String before = node.dump();
    Project project =
        Project.psql(
            """
            SELECT id AS plan FROM plan WHERE name > 'g' \\gset
            UPDATE customer SET plan = :plan;
            INSERT INTO plan (name) VALUES ('third');
            """);
    project.capture("--from", node.url()).assertStopped(2, "it reads the rows of plan");
    project.captures("--from", node.url(), "--with-rows", "public.plan");
    assertThat(node.dump()).isEqualTo(before);
    assertThat(project.file("0001")).doesNotContain("secret");

    Path file = project.captured.resolve(project.files().get(0));
    node.execute("UPDATE plan SET name = 'zero' WHERE id = 1");
    assertThatThrownBy(() -> node.psql(file))
        .hasMessageContaining("the rows of plan are not those");
    node.execute("UPDATE plan SET name = 'free' WHERE id = 1");
    node.psql(file);
    assertThat(node.query("SELECT plan FROM customer")).containsExactly("2");
  }

  @Test
  void aHistoryTableMakesAnyToolIncremental() {
    String step =
        """
        SELECT NOT EXISTS (SELECT FROM done WHERE name = 'NAME') AS pending \\gset
        \\if :pending
        CREATE TABLE NAME ();
        INSERT INTO done (name) VALUES ('NAME');
        \\endif
        """;
    String script = "CREATE TABLE IF NOT EXISTS done (name text);\n" + step.replace("NAME", "one");
    Project project = Project.psql(script);
    project.captures("--history-table", "done");
    assertThat(project.captures("--history-table", "done").out()).contains("Nothing new");
    project
        .write("script.sql", script + step.replace("NAME", "two"))
        .captures("--history-table", "done");
    assertThat(project.files()).containsExactly("0001_one.sql", "0002_two.sql");
    assertThat(applied(project).query("TABLE done")).containsExactly("one", "two");
  }

  @Test
  void writesNothingThatItsReplayDoesNotBearOut() {
    Project project =
        Project.psql("CREATE TABLE item AS SELECT current_setting('application_name') AS client;");
    project.capture().assertStopped(2, "They differ in the rows of public.item");
    assertThat(project.files()).isEmpty();
  }

  @Test
  void takesItsFolderAsAnEditorHasSavedIt() {
    Project project = Project.psql("ALTER TABLE item ADD note text REFERENCES shared;");
    project.write(
        "captured/7_by hand.sql",
        "\uFEFF-- no-transaction\r\nCREATE TABLE item (id int);\r\nCOPY item FROM stdin;\r\n1\r\n\\.\r\n");
    project.write("setup.sql", "\uFEFFCREATE TABLE shared (name text PRIMARY KEY);\r\n");
    project.captures("--setup", project.root.resolve("setup.sql").toString(), "--tenant", "t_one");
    assertThat(project.files()).containsExactly("0008_alter_item.sql", "7_by hand.sql");
  }

  @Test
  void refusesWhatActsOnTheNameOfItsSchema() {
    Project project =
        Project.psql(
            """
            SELECT substr(current_schema, 3) AS customer, current_schema \\gset
            CREATE TABLE site (host text DEFAULT :'customer');
            """);
    project.capture("--tenant", "t_acme").assertStopped(2, "it acts on the name of its schema");
    assertThat(project.files()).isEmpty();
  }

  @Test
  void stopsIfTheCommandCannotBeRunAgain() {
    Project project =
        new Project(
            "mkdir marker && "
                + Needs.program("psql")
                + " -X -c \"CREATE TABLE t AS SELECT 'long enough'\"");
    project.capture().assertStopped(2, "fails when it is run again");
    assertThat(project.files()).isEmpty();
  }

  @Test
  void saysSoIfTheCommandHasGoneElsewhereOrHasFailed() {
    Database elsewhere = Database.oracle();
    Project astray =
        new Project(Needs.program("psql") + " -X " + elsewhere.url() + " -c 'SELECT 1'");
    astray.capture("--check").assertStopped(2, "its settings may point elsewhere");

    Project failing =
        new Project(
            Needs.program("psql")
                + " -X -c 'CREATE TABLE t ()' && echo $DATABASE_URL $PGPASSWORD && exit 7");
    assertThat(failing.capture().assertStopped(1, "exit code 7").err())
        .containsPattern("lockstep_capture:\\*\\*\\*@.* \\*\\*\\*");
    assertThat(failing.files()).isEmpty();
    Cli.run("capture", failing.captured.toString(), "true").assertStopped(2, "two dashes");
    failing.write("captured/V1__other.sql", "").capture().assertStopped(2, "V1__other.sql");
  }
}
