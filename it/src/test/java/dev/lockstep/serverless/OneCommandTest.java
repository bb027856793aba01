package dev.lockstep.serverless;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.session.Fence;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("postgres")
class OneCommandTest {
  private static final String LOG = "SELECT n FROM log ORDER BY n";

  private final Nodes nodes = Nodes.on(0, 2);
  private final Path folder =
      Folders.of("V1__log.sql | CREATE TABLE log (n int); INSERT INTO log VALUES (1);");

  @Test
  void eachFileRunsOnceAcrossRunsThatKeepNothingAlsoWhenTwoComeAtOnce() {
    assertThat(nodes.migrate(folder, "--list").at("/migrations/0/state")).isEqualTo("pending");
    assertThat(nodes.all()).noneMatch(node -> node.has("lockstep.applied"));
    Folders.add(
        folder,
        "V2__index.sql | CREATE INDEX CONCURRENTLY by_n ON log (n);\nU2__index.sql | DROP INDEX by_n;");
    List<Cli> both = new CopyOnWriteArrayList<>();
    Unchecked.together(Collections.nCopies(2, () -> both.add(nodes.apply(folder))));
    assertThat(both)
        .extracting(run -> run.at("/state"))
        .containsExactlyInAnyOrder("applied", "up-to-date");
    nodes.assertEach(LOG, "1");

    // A run that starts workers notes that on the nodes first.
    String noted = "SELECT xmin FROM lockstep.serverless";
    List<String> before = nodes.get(0).query(noted);
    assertThat(nodes.apply(folder).at("/state")).isEqualTo("up-to-date");
    assertThat(nodes.get(0).query(noted)).isEqualTo(before);

    // Neither drift nor a failure on one node stands in the next run's way.
    nodes.get(1).byHand("INSERT INTO log VALUES (-1)", "CREATE TABLE stray ()");
    assertThat(nodes.run("drift").at("/differences/0/object")).isEqualTo("public.stray");
    Folders.add(
        folder, "V3__check.sql | INSERT INTO log VALUES (3);~ALTER TABLE log ADD CHECK (n > 0);");
    Cli failed = nodes.migrate(folder);
    assertThat(failed.exit() + failed.at("/error/node") + failed.at("/error/line"))
        .isEqualTo("1b2");
    nodes.get(1).byHand("DELETE FROM log WHERE n < 0");
    nodes.assertEach(LOG, "1");
    assertThat(nodes.run("undo", folder.toString(), "--to", "1").exit()).isZero();
    nodes.assertEach("SELECT to_regclass('by_n') IS NULL", "t");
    nodes.apply(folder);
    nodes.assertEach(LOG, "1", "3");
    nodes.assertEach("SELECT to_regclass('by_n')", "by_n");
    Folders.add(folder, "V1__log.sql | SELECT 'edited';");
    nodes.migrate(folder).assertStopped(2, "V1__log.sql");
  }

  @Test
  void aWrongListOfNodesIsRefusedAndTheFleetCanGrowAndShrink() {
    nodes.apply(folder);
    Folders.add(folder, "V2__more.sql | INSERT INTO log VALUES (2);");
    Database empty = Database.create(Cluster.server(1));
    String a = Nodes.flag("a", nodes.get(0));
    String b = Nodes.flag("b", nodes.get(1));
    String c = Nodes.flag("c", empty);
    String files = folder.toString();
    Cli.run("migrate", files, a).assertStopped(2, "the fleet also has b");
    Cli.run("migrate", files, Nodes.flag("a", nodes.get(1)), Nodes.flag("b", nodes.get(0)))
        .assertStopped(2, "has the ledger of another node");
    Cli.run("migrate", files, a, Nodes.flag("b", empty)).assertStopped(2, "node b has no ledger");
    Cli.run("migrate", files, a, b, a.replace("=a=", "=c=").replace("127.0.0.1", "127.1"))
        .assertStopped(2, "are the same database");
    Cli.run("migrate", files, a, b + "_absent").assertStopped(3, "cannot connect to node b");
    Cli.run("migrate", files, a, b, "--hold").assertStopped(2, "--hold needs a server");
    Cli.run("backfill", "resume", "any", a, b).assertStopped(2, "needs a server");
    nodes.assertEach(LOG, "1");
    assertThat(empty.has("lockstep.applied")).isFalse();

    Needs.program("pg_dump");
    Cli added = nodes.run("node", "add", "c=" + empty.url(), "--from", "b", "--with-rows", "log");
    assertThat(added.at("/state")).as(added.toString()).isEqualTo("active");
    nodes.migrate(folder).assertStopped(2, "the fleet also has c");
    assertThat(Cli.run("node", "remove", "b", a, c).exit()).isZero();
    Cli.run("migrate", files, a, b, c).assertStopped(2, "node b is no member");
    assertThat(Cli.run("migrate", files, a, c).exit()).isZero();
    assertThat(empty.query(LOG)).containsExactly("1", "2").isEqualTo(nodes.get(0).query(LOG));

    // Node b is now as it would be after a restore.
    Cli drift = Cli.run("drift", a, b, c);
    assertThat(drift.exit() + drift.out()).startsWith("3").contains("Node b is at version 1");
    Cli back = Cli.run("node", "add", "b=" + nodes.get(1).url(), a, c);
    assertThat(back.exit()).as(back.toString()).isZero();
    nodes.assertEach(LOG, "1", "2");
    assertThat(Cli.run("migrate", files, a, b, c, "--check").out()).contains("2 applied");
    assertThat(
            empty.query(
                "SELECT saga FROM lockstep.applied WHERE work IS NOT NULL ORDER BY version"))
        .as("a copy has the scripts too")
        .containsExactly("V1__log.sql", "V2__more.sql");
  }

  @Test
  @Tag("deployment")
  void aTeamMovesUpToAServerAndBackWithNoImport() {
    nodes.all().forEach(node -> node.byHand("CREATE TABLE log AS SELECT 1 AS n"));
    nodes.apply(folder, "--baseline", "1");
    Folders.add(folder, "V2__more.sql | INSERT INTO log VALUES (2);");
    nodes.apply(folder);
    try (Launched server =
        new Launched(
            Cli.join(
                new String[] {
                  "server",
                  "--listen",
                  "127.0.0.1:" + Ports.free(),
                  "--data",
                  Cluster.folder().toString()
                },
                nodes.flags()))) {
      Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
      Folders.add(folder, "V3__more.sql | INSERT INTO log VALUES (3);");
      fleet.awaitNodes("active", "active");
      nodes.migrate(folder).assertStopped(2, "a running server manages node a");
      assertThat(fleet.text("doctor").out())
          .contains("0 errors")
          .doesNotContain("lockstep.serverless");
      assertThat(fleet.run("migrate", folder.toString()).json().path("applied")).hasSize(1);
      server.stop();
      Folders.add(folder, "V4__more.sql | INSERT INTO log VALUES (4);");
      assertThat(nodes.apply(folder).err()).contains("a server has managed this fleet");
      server.start();
      server.ready();
      fleet.awaitNodes("active", "active");
      assertThat(fleet.run("migrate", folder.toString()).at("/state")).isEqualTo("up-to-date");
      fleet.apply("INSERT INTO log VALUES (5)").assertCommitted();
      assertThat(fleet.run("replay", "--all").exit()).isZero();
    }
    nodes.assertEach(LOG, "1", "2", "3", "4", "5");
  }

  @Test
  void anInitScriptMustCommitBeforeAnythingElseAndADryRunDoesNotApplyIt() throws Exception {
    Path init = Files.writeString(Cluster.folder(), "SELECT 1 / 0");
    String config =
        Files.writeString(
                Cluster.folder(),
                "fleets:\n  shop:\n    init: "
                    + init
                    + "\n    nodes:\n      a: "
                    + nodes.get(0).url())
            .toString();
    Cli.run("migrate", folder.toString(), "--config", config, "--dry-run")
        .assertStopped(2, "has not run yet");
    Cli.run("migrate", folder.toString(), "--config", config).assertStopped(1, "division by zero");
    Files.writeString(init, "CREATE TABLE first ()");
    assertThat(Cli.run("migrate", folder.toString(), "--config", config).exit()).isZero();
    assertThat(nodes.get(0).ledger()).containsExactly("init", "V1__log.sql");
  }

  @Test
  void theNodesRememberTheirTenantsAndAnIdAndATimeoutCancels() throws Exception {
    nodes.get(0).byHand("CREATE SCHEMA t_1", "CREATE SCHEMA t_2");
    nodes.get(1).byHand("CREATE SCHEMA t_3");
    Path config =
        Files.writeString(
            Cluster.folder(),
            "fleets:\n  shop:\n    tenants: t_*\n    nodes:\n      a: "
                + nodes.get(0).url()
                + "\n      b: "
                + nodes.get(1).url());
    assertThat(Cli.run("migrate", folder.toString(), "--config", config.toString()).exit())
        .isZero();
    for (int run = 0; run < 2; run++) {
      nodes.run("submit", "--id", "once", "-c", "INSERT INTO log VALUES (2)").assertCommitted();
    }
    Cli late =
        nodes.run(
            "submit", "--timeout", "1ms", "-c", "INSERT INTO log VALUES (3); SELECT pg_sleep(600)");
    assertThat(late.assertAborted().at("/cancelledBy")).isEqualTo("--timeout");
    assertThat(nodes.get(0).query("TABLE t_1.log UNION ALL TABLE t_2.log"))
        .containsExactly("1", "2", "1", "2");
    assertThat(nodes.get(1).query("TABLE t_3.log")).containsExactly("1", "2");
    nodes.assertLevel("V1__log.sql", "once");
  }

  @Test
  void theResumeThatAFailureNamesIsOneThatTheLedgersKnow() {
    String[] chain = {
      "submit",
      "--steps",
      "-c",
      "CREATE TABLE made (n int); COMMIT; INSERT INTO made SELECT 1 / n FROM gate"
    };
    nodes.all().forEach(node -> node.byHand("CREATE TABLE gate AS SELECT 0 AS n"));
    nodes.run(Cli.join(chain, "--id", "first")).assertAborted();
    assertThat(nodes.run(Cli.join(chain, "--resume", "first")).assertAborted().at("/summary"))
        .endsWith("--resume first.");
    nodes.all().forEach(node -> node.byHand("UPDATE gate SET n = 1"));
    nodes.run(Cli.join(chain, "--resume", "first")).assertCommitted();
    nodes.assertEach("TABLE made", "1");
  }

  @Test
  void driftShowsWhatADatabaseWithoutALedgerHasAndLeavesItsTextAlone() {
    nodes.apply(folder);
    Database stranger = Database.create(Cluster.server(0));
    stranger.byHand("CREATE TABLE log (n int)", "CREATE TABLE tips ()");
    String[] all = Cli.join(nodes.flags(), Nodes.flag("c", stranger));
    assertThat(Cli.run(Cli.join(new String[] {"nodes"}, all)).out()).containsPattern("c +diverged");
    nodes.get(1).byHand("ALTER TABLE log ALTER n SET DEFAULT length('ask lockstep doctor')");
    Cli drift = Cli.run(Cli.join(new String[] {"drift"}, all));
    assertThat(drift.exit() + drift.out())
        .startsWith("1")
        .contains("tips: extra on node c", "'ask lockstep doctor'")
        .doesNotContain("catches them up");
  }

  @Test
  void aTimeoutEndsTheWaitForAnotherRun() throws SQLException {
    Connection other = nodes.get(1).hold("SELECT pg_advisory_lock(" + Fence.RUN + ", 0)");
    try (other) {
      nodes.migrate(folder, "--timeout", "200ms").assertStopped(1, "another run is still at work");
    }
    assertThat(nodes.all()).noneMatch(node -> node.has("log"));
  }

  @Test
  void bigTablesAreChangedOnline() throws IOException {
    Nodes both = Nodes.on(0, 2);
    Path schema = Path.of("src/test/resources/online/shop.sql");
    String more =
        "INSERT INTO orders (total) SELECT g FROM generate_series(1, 30000) g; CREATE VIEW v AS SELECT note FROM orders;";
    String change =
        "ALTER TABLE orders ALTER id TYPE bigint, ADD c int; UPDATE orders SET c = total; CREATE INDEX ON orders (c);";
    Path files = Folders.of("V2__more.sql | " + more);
    Files.copy(schema, files.resolve("V1__shop.sql"));
    both.apply(files);
    String table = "SELECT 'orders'::regclass::oid";
    List<List<String>> before = both.all().stream().map(node -> node.query(table)).toList();
    both.apply(Folders.add(files, "V3__change.sql | " + change), "--online");

    Database oracle = Database.oracle();
    oracle.psql(ScriptFiles.of(Files.readString(schema) + more + change));
    assertThat(both.all())
        .allSatisfy(
            node -> {
              assertThat(before).as("it was copied").doesNotContain(node.query(table));
              assertThat(node.contents("public")).isEqualTo(oracle.contents("public"));
              assertThat(node.leaks("none")).isEmpty();
            });
  }
}
