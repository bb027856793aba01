package dev.lockstep.serverless;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.migrate.RealTools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Nodes and tenants that are behind get their scripts from the members' ledgers. */
@Tag("postgres")
class FromAMemberTest {
  private static final String LOG = "SELECT n FROM log ORDER BY n";

  private final Nodes nodes = Nodes.on(0, 1, 2);
  private final Path folder =
      Folders.of(
          "V1__log.sql | CREATE TABLE log (id serial PRIMARY KEY, n int); INSERT INTO log (n) VALUES (1);");
  private final String a = Nodes.flag("a", nodes.get(0));
  private final String b = Nodes.flag("b", nodes.get(1));
  private final String c = Nodes.flag("c", nodes.get(2));
  private final String down = "--node=c=postgres://127.0.0.1:" + Ports.free() + "/gone";

  @ParameterizedTest
  @ValueSource(strings = {"leased", "two-phase"})
  void aNodeThatWasDownCatchesUpOnEveryKindOfVersion(String mode) {
    nodes.apply(folder);
    nodes.get(2).byHand("CREATE TABLE its_own ()");
    Folders.add(
        folder,
        """
        V2__index.sql | CREATE INDEX CONCURRENTLY by_n ON log (n)
        V3__fill.sql | ALTER TABLE log ADD m int;~-- lockstep: batch~UPDATE log SET m = n + 1;
        V4__copy.sql | -- lockstep: online~SET lockstep.big_table = 0; ALTER TABLE log ALTER n TYPE bigint
        V5__rows.sql | COPY log (n) FROM stdin;~5~\\.~
        U5__rows.sql | DELETE FROM log WHERE n = 5""");
    migrate(a, b, down).assertStopped(3, "give --without c");
    Cli without = migrate(a, b, down, "--without", "c", "--commit", mode, "--json");
    assertThat(without.exit() + without.at("/leftOut/0")).as(without.toString()).isEqualTo("0c");
    assertThat(Cli.run("undo", folder.toString(), "--to", "4", a, b, "--without=c").exit())
        .isZero();
    assertThat(nodes.get(2).ledger()).hasSize(1);
    assertThat(Cli.run("nodes", a, b, down).out()).containsPattern("c +down");
    assertThat(Cli.run("nodes", a, b, c).out()).containsPattern("c +joining +1");
    assertThat(nodes.migrate(folder, "--list").err()).contains("node c is at version 1");
    nodes.migrate(folder, "--check").assertStopped(1, "node c is at version 1");
    nodes.migrate(folder, "--dry-run").assertStopped(2, "node c is at version 1");
    migrate(a, b).assertStopped(2, "the fleet also has c");
    migrate(a, b, c, "--without=d").assertStopped(2, "has no node d");

    assertThat(nodes.apply(folder).err()).contains("Node c has caught up");
    nodes.get(2).byHand("DROP TABLE its_own");
    assertAlike(nodes.all());
    nodes.assertEach("SELECT n || '/' || coalesce(m, 0) FROM log ORDER BY n", "1/2", "5/0");
  }

  @Test
  void soDoARestoredNodeAnEmptiedOneAndANewOne() {
    nodes.apply(folder);
    Database restored = Database.create(Cluster.server(1));
    nodes.get(1).dumpInto(restored, true);
    nodes.apply(Folders.add(folder, "V2__more.sql | INSERT INTO log (n) VALUES (2)"));
    nodes.get(2).execute("DROP SCHEMA lockstep CASCADE; DROP TABLE log");
    Database fresh = Database.create(Cluster.server(0));
    Folders.add(folder, "V3__more.sql | INSERT INTO log (n) VALUES (3)");

    Cli run = migrate(a, Nodes.flag("b", restored), c, Nodes.flag("d", fresh));
    assertThat(run.exit()).as(run.toString()).isZero();
    assertAlike(List.of(nodes.get(0), restored, nodes.get(2), fresh));
    assertThat(fresh.query(LOG)).containsExactly("1", "2", "3");
    migrate(a, Nodes.flag("b", restored), c).assertStopped(2, "the fleet also has d");
  }

  @Test
  void aNodeThatCannotCatchUpStopsTheRunUntilItIsMendedOrLeftOut() {
    nodes.apply(folder);
    Folders.add(folder, "V2__check.sql | SELECT 1;~ALTER TABLE log ADD CHECK (n > 0)");
    assertThat(migrate(a, b, "--without=c").exit()).isZero();
    nodes.get(2).byHand("INSERT INTO log (n) VALUES (-1)");
    Folders.add(folder, "V3__more.sql | INSERT INTO log (n) VALUES (3)");
    assertThat(nodes.migrate(folder).assertStopped(1, "node c has not caught up").err())
        .contains("V2__check.sql", "line 2", "23514");
    assertThat(nodes.get(0).query(LOG)).containsExactly("1");
    assertThat(migrate(a, b, c, "--without=c").exit()).isZero();
    nodes.get(2).byHand("DELETE FROM log WHERE n < 0");
    nodes.apply(folder);
    nodes.assertEach(LOG, "1", "3");
  }

  @Test
  void aNewNodeThatDiffersStaysOutHoweverOftenItIsGiven() {
    nodes.all().forEach(node -> node.byHand("CREATE TABLE earlier ()"));
    migrate(a, b, "--without=c", c).assertStopped(2, "first run needs every node");
    nodes.apply(folder);
    Database fresh = Database.create(Cluster.server(0));
    for (int run = 0; run < 2; run++) {
      migrate(a, b, c, Nodes.flag("d", fresh)).assertStopped(1, "its schema differs");
    }
    nodes.apply(folder);
    fresh.byHand("CREATE TABLE earlier ()");
    assertThat(migrate(a, b, c, Nodes.flag("d", fresh)).exit()).isZero();
    nodes.migrate(folder).assertStopped(2, "the fleet also has d");
  }

  @Test
  void aNewNodeOfAFleetThatBeganBeforeItsHistoryIsNotTouched() {
    nodes.all().forEach(node -> node.byHand("CREATE TABLE log (n int)"));
    nodes.apply(folder, "--baseline", "1");
    Database fresh = Database.create(Cluster.server(0));
    migrate(a, b, c, Nodes.flag("d", fresh)).assertStopped(2, "--from");
    Cli.run("node", "add", "d=" + fresh.url(), a, b, c).assertStopped(2, "--from");
    assertThat(fresh.has("lockstep.applied")).isFalse();
  }

  @Test
  void twoRunsWithNoNodeInCommonJoinAgainOnlyIfTheyRanTheSame() {
    nodes.apply(folder);
    Folders.add(folder, "V2__more.sql | INSERT INTO log (n) VALUES (2)");
    assertThat(migrate(a, b, "--without=c").exit()).isZero();
    migrate(a, b, c, "--without=a,b").assertStopped(2, "ahead of the nodes that this run has");
    assertThat(migrate(c, "--without=a,b").err()).contains("no more than half");
    nodes.apply(Folders.add(folder, "V3__more.sql | INSERT INTO log (n) VALUES (3)"));
    assertAlike(nodes.all());
    nodes.assertEach(LOG, "1", "2", "3");

    Cli.run("submit", "--json", "-c", "INSERT INTO log (n) VALUES (4)", a, "--without=b,c")
        .assertCommitted();
    String[] other = {
      "submit", "--json", "-c", "INSERT INTO log (n) VALUES (5)", b, c, "--without=a"
    };
    Cli.run(Cli.join(other, a)).assertStopped(2, "node a is at version 4");
    Cli.run(other).assertCommitted();
    assertThat(
            nodes.migrate(folder).assertStopped(2, "have run different scripts as version 4").err())
        .contains("a=URL --adopt");
    assertThat(Cli.run("nodes", a, b, c).out())
        .containsPattern("a +diverged")
        .containsPattern("b +active");
  }

  @Test
  void noPasswordReachesALedger() {
    nodes.apply(folder);
    Folders.add(
        folder,
        """
        V2__words.sql | COMMENT ON TABLE log IS 'has no password'; COMMENT ON COLUMN log.n IS 'x'
        V3__link.sql | CREATE TABLE links AS SELECT 'host=far password=hunter2' AS link""");
    assertThat(migrate(a, b, "--without=c").err())
        .contains("V3__link.sql: the script spells a password out")
        .doesNotContain("V2__words.sql:", "hunter2");
    assertThat(nodes.get(0).query("SELECT version FROM lockstep.applied WHERE work IS NULL"))
        .containsExactly("3");
    assertThat(
            nodes
                .get(0)
                .query(
                    "SELECT 1 FROM lockstep.applied a, lockstep.serverless s WHERE s.work IS NOT NULL OR position('hunter2' IN a.work) > 0"))
        .isEmpty();
    assertThat(nodes.run("doctor").out()).contains("lacks the script of version 3");
    nodes.migrate(folder).assertStopped(1, "no ledger has its script");

    nodes.get(2).byHand("CREATE TABLE links AS SELECT 'host=far password=hunter2' AS link");
    assertThat(Cli.run("node", "add", "c=" + nodes.get(2).url(), "--adopt", "--as-is", a, b).exit())
        .isZero();
    nodes.apply(folder);
    nodes.assertEach(
        "SELECT count(*) FROM lockstep.applied WHERE node !~ '@' AND work IS NOT NULL", "2");
  }

  @Test
  void everyNewOrLaggingTenantGetsTheHistoryAndOneThatCannotFailsTheRun() throws IOException {
    nodes.get(0).byHand("CREATE SCHEMA t_1");
    nodes.apply(folder, "--tenants", "t_*");
    nodes.get(1).byHand("CREATE SCHEMA t_signup");
    assertThat(nodes.apply(folder).err()).contains("Caught up 1 tenant");
    String config =
        Files.writeString(
                Cluster.folder(),
                "fleets:\n  shop:\n    nodes:\n      a: %s\n      b: %s\n      c: %s"
                    .formatted(nodes.all().stream().map(Database::url).toArray()))
            .toString();
    assertThat(Cli.run("tenant", "add", "t_added", "--on", "c", "--config", config).out())
        .contains("is active");
    nodes.all().forEach(node -> node.byHand("CREATE TABLE gate AS SELECT 2 AS n"));
    nodes.apply(
        Folders.add(folder, "V2__check.sql | INSERT INTO log (n) SELECT 4 / n FROM public.gate"));
    nodes.get(1).byHand("DROP SCHEMA t_signup CASCADE", "UPDATE gate SET n = 0");
    assertThat(nodes.run("tenant", "remove", "t_signup").exit()).isZero();
    nodes.get(1).byHand("CREATE SCHEMA t_signup");

    Cli behind =
        nodes.migrate(Folders.add(folder, "V3__more.sql | INSERT INTO log (n) VALUES (3)"));
    assertThat(behind.exit() + behind.err())
        .startsWith("1")
        .contains("t_signup of node b is behind", "has left 1 tenant behind");
    assertThat(Cli.run("tenant", "list", "--config", config).out())
        .containsPattern("t_signup +b +behind +1")
        .contains("2 active");
    assertThat(Cli.run("doctor", "--config", config).out()).contains("t_signup");
    nodes.get(1).byHand("UPDATE gate SET n = 2");
    nodes.apply(folder);
    List<String> tenants = List.of("t_1", "t_signup", "t_added");
    for (int node = 0; node < 3; node++) {
      assertThat(nodes.get(node).query("SELECT n FROM " + tenants.get(node) + ".log ORDER BY n"))
          .containsExactly("1", "2", "3");
    }
  }

  @Test
  void anOlderTenantIsAdoptedAtItsVersion() {
    nodes.get(0).byHand("CREATE SCHEMA t_1");
    nodes.apply(
        Folders.add(folder, "V2__more.sql | INSERT INTO log (n) VALUES (2)"), "--tenants", "t_*");
    nodes
        .get(0)
        .byHand("CREATE SCHEMA t_old", "CREATE TABLE t_old.log (id serial PRIMARY KEY, n int)");
    String version = nodes.migrate(folder, "--list").at("/migrations/0/version");
    Cli adopted = nodes.run("tenant", "add", "t_old", "--on", "a", "--adopt", "--at", version);
    assertThat(adopted.exit()).as(adopted.toString()).isZero();
    assertThat(nodes.get(0).query("SELECT n FROM t_old.log")).containsExactly("2");
  }

  @Test
  void anImportedFleetMakesItsTenantsFromTheFolder() {
    Folders.add(folder, "V2__more.sql | ALTER TABLE log ADD m int");
    RealTools.flyway(nodes.get(0), folder).schemas("t_1").load().migrate();
    Folders.add(folder, "V3__more.sql | INSERT INTO log (n) VALUES (3)");
    nodes.apply(folder, "--tenants", "t_*", "--import", "--keep-history-table");
    nodes.get(0).byHand("CREATE SCHEMA t_signup");
    nodes.apply(Folders.add(folder, "V4__more.sql | INSERT INTO log (n) VALUES (4)"));
    assertThat(nodes.run("tenant", "add", "t_added", "--on", "b").exit()).isZero();
    assertThat(nodes.get(0).query("SELECT n FROM t_signup.log ORDER BY n"))
        .containsExactly("1", "3", "4");
    assertThat(nodes.get(1).query("SELECT n FROM t_added.log ORDER BY n"))
        .containsExactly("1", "3", "4");
    for (String tenant : List.of("t_1", "t_signup")) {
      RealTools.flyway(nodes.get(0), folder).schemas(tenant).load().validate();
    }
  }

  @Test
  void aHistoryThatLacksTheTenantsBeginningMakesNone() {
    nodes.get(0).byHand("CREATE SCHEMA t_1", "CREATE TABLE t_1.earlier ()");
    nodes.run("submit", "--tenants", "t_*", "-c", "CREATE TABLE later ()").assertCommitted();
    Cli added = Cli.run("tenant", "add", "t_new", "--on", "b", a, b, c);
    assertThat(added.exit() + added.out()).startsWith("1").contains("cannot make a whole tenant");
    assertThat(
            Cli.run(
                    "tenant",
                    "base",
                    ScriptFiles.of("CREATE TABLE earlier (); CREATE TABLE later ()").toString(),
                    a,
                    b,
                    c)
                .exit())
        .isZero();
    assertThat(Cli.run("tenant", "add", "t_new", "--on", "b", a, b, c).exit()).isZero();
    assertThat(nodes.get(1).has("t_new.earlier")).isTrue();
  }

  @Test
  @Tag("deployment")
  void theLedgersOfFormatTwoOpenAndSayWhatTheyLack() throws Exception {
    nodes.get(0).byHand("CREATE SCHEMA t_1");
    assertThat(
            Programs.run(
                    List.of(
                        Needs.release(2).toString(),
                        "migrate",
                        folder.toString(),
                        "--tenants=t_*",
                        a,
                        b,
                        c))
                .succeeded())
        .isTrue();
    assertThat(nodes.migrate(folder, "--list").at("/migrations/0/state")).isEqualTo("applied");
    Folders.add(folder, "V2__more.sql | INSERT INTO log (n) VALUES (2)");
    assertThat(migrate(a, b, "--without=c").exit()).isZero();
    nodes.get(2).byHand("CREATE SCHEMA t_2");
    nodes.apply(folder);
    assertThat(nodes.get(2).query("SELECT n FROM t_2.log ORDER BY n")).containsExactly("1", "2");
    assertThat(nodes.run("doctor").out()).contains("lacks the script of version 1");
    migrate(a, b, c, Nodes.flag("d", Database.create(Cluster.server(0))))
        .assertStopped(1, "an earlier release has run it");
  }

  private Cli migrate(String... flags) {
    return Cli.run(Cli.join(new String[] {"migrate", folder.toString()}, flags));
  }

  private static void assertAlike(List<Database> all) {
    assertThat(all)
        .allSatisfy(
            node -> {
              assertThat(node.dump()).isEqualTo(all.get(0).dump());
              assertThat(node.ledger()).isEqualTo(all.get(0).ledger());
              assertThat(node.leaks("none")).isEmpty();
            });
  }
}
