package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.KeptConnections;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Durations;
import dev.lockstep.query.JournalView;
import dev.lockstep.schemas.Progress;
import java.io.IOException;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * A fleet of two whose node a is behind a proxy. It runs one saga of the fault matrix at a time.
 */
final class MatrixFleet implements AutoCloseable {
  /** Pings, the watch's looks and the replays of a log, whose number depends on timing. */
  private static final Pattern PERIODIC =
      Pattern.compile(
          "^SELECT$|pg_stat_(get_activity|activity|progress)|NOT l.granted|pg_(cancel|terminate)_backend|proname = 'catch_up'|LOCAL lock_timeout = 50\\b");

  /** An idle node counts its tenants with the same queries as a task. */
  private static final Pattern COUNTING =
      Pattern.compile(
          "AS same_schema|pg_catalog.max\\(version\\)|WHERE relname = \\$1::name AND relnamespace = \\(SELECT oid FROM pg_catalog.pg_namespace");

  /**
   * A change, in a commit mode, on the commit or the compensation path. If it is urgent, it passes
   * an index build that is running in the background lane.
   */
  record Path(MatrixChange change, String mode, boolean commits, boolean urgent) {}

  /** A request of the recording, and how many like it came before. */
  record Point(String request, int occurrence) {}

  private final KeptConnections a = new KeptConnections(Database.create(Cluster.server(0)));
  private final KeptConnections b = new KeptConnections(Database.create(Cluster.server(1)));
  private final Fleet fleet = new Fleet(List.of(a.database(), b.database()));
  private final Proxy proxy = new Proxy(fleet.node(0));
  private final boolean hasTenants;
  private final List<String> committed = new ArrayList<>();

  /** The last run's table, which only a saga may drop there. */
  private String leftInTenants;

  /**
   * A change that needs tenants has fleets of its own, because its requests depend on their
   * history.
   */
  MatrixFleet(MatrixChange change) {
    hasTenants = change.needsTenants();
    fleet.installGate(1);
    // If b found a big table too, its no could cut a's first round short, at any request.
    fleet.node(0).execute("ALTER DATABASE " + fleet.node(0).name() + " SET lockstep.big_table = 0");
    fleet.startWorker(0, proxy.url());
    fleet.startWorker(1);
    if (hasTenants) {
      fleet.nodes.forEach(node -> node.byHand("CREATE SCHEMA t_1", "CREATE SCHEMA t_2"));
      if (change.isScoped()) {
        fleet.nodes.forEach(node -> node.byHand("CREATE SCHEMA t_3"));
      }
      fleet.declareTenants("t_*");
      fleet.openGate(1, false);
      fleet
          .apply(
              change == MatrixChange.NEW_TENANT
                  ? change.script("")
                  : "CREATE TABLE one (); CREATE TABLE two (); CREATE TABLE three ()",
              "--steps")
          .assertCommitted();
      committed.addAll(fleet.node(0).ledger());
    }
  }

  List<Point> record(Path path) {
    List<Point> points = new CopyOnWriteArrayList<>();
    run(
        path,
        point -> {
          points.add(point);
          return Proxy.Fate.PASS;
        });
    return List.copyOf(points);
  }

  /** Returns whether PostgreSQL reported a cancel. */
  boolean inject(Path path, Point at, Proxy.Fate fate, int statement) {
    proxy.delivered = statement;
    AtomicBoolean fired = new AtomicBoolean();
    int before = proxy.cancellations.get();
    run(path, point -> point.equals(at) && !fired.getAndSet(true) ? fate : Proxy.Fate.PASS);
    assertThat(fired).as("the fault fired").isTrue();
    return proxy.cancellations.get() > before;
  }

  private void run(Path path, Function<Point, Proxy.Fate> fates) {
    String name = Cluster.name("matrix");
    fleet.nodes.forEach(
        node ->
            node.byHand(path.urgent() ? "CREATE TABLE " + name + "_big AS SELECT 1 a" : "SELECT"));
    fleet.nodes.forEach(node -> path.change().setUp(node, name));
    fleet.node(1).execute("UPDATE gate SET state = 'shut'");
    // A saga without faults shows that the worker has got over the last one.
    Cli tidied =
        leftInTenants == null
            ? fleet.apply("SELECT", "--shared")
            : fleet.apply("DROP TABLE " + leftInTenants);
    committed.add(tidied.assertCommitted().at("/id"));
    leftInTenants = hasTenants && path.change() != MatrixChange.NEW_TENANT ? name : null;
    Map<String, Integer> seen = new ConcurrentHashMap<>();
    proxy.judge(
        sql -> {
          String request =
              sql.replaceAll(
                  "(E|decode\\()'[^']*'|lockstep_(tmp|old)_\\w+|[0-9a-f]{12,}|\\d+", "#");
          return (PERIODIC.matcher(sql).find() || (hasTenants && COUNTING.matcher(sql).find()))
              ? Proxy.Fate.PASS
              : fates.apply(new Point(request, seen.merge(request, 1, Integer::sum)));
        });
    if (path.change() == MatrixChange.NEW_TENANT) {
      addTenant(path, name);
    } else if (path.change() == MatrixChange.WAVES) {
      runInWaves(path, name);
    } else if (path.change() == MatrixChange.LEAVING_OUT) {
      leaveOut(path, name);
    } else if (path.change() == MatrixChange.IN_BATCHES) {
      runSaga(path, name, "--tenant-batch", "2");
    } else if (path.urgent()) {
      runPastABuild(path, name);
    } else {
      runSaga(path, name);
    }
    Wait.until()
        .pollInterval(Duration.ofMillis(200))
        .untilAsserted(() -> assertThat(fleet.leaks()).isEmpty());
    proxy.judge(sql -> Proxy.Fate.PASS);
    for (Database node : fleet.nodes) {
      path.change()
          .check(
              node,
              name,
              path.commits()
                  && (path.change() != MatrixChange.NEW_TENANT || node.equals(fleet.node(0))));
      assertThat(node.ledger()).isEqualTo(committed);
    }
  }

  private void addTenant(Path path, String name) {
    fleet.node(0).execute("UPDATE gate SET state = '" + (path.commits() ? "pass" : "fail") + "'");
    Cli added =
        fleet.run(
            "tenant", "add", "t_" + name, "--node", "a", "--timeout", Durations.format(Wait.LIMIT));
    assertThat(added.at("/state") + added.at("/error/message"))
        .as(added.toString())
        .matches(path.commits() ? "active" : "failed.*planted failure");
  }

  private String submit(Path path, String script, String... flags) {
    return fleet.submit(
        script,
        Cli.join(flags, "--commit", path.mode(), "--lock-budget", "1m", "--lock-timeout", "10s"));
  }

  private void runInWaves(Path path, String name) {
    String id =
        submit(
            path,
            path.change().script(name),
            "--canary-tenants",
            "t_1",
            "--undo",
            ScriptFiles.of(MatrixChange.UNDO.replace("NAME", name)).toString());
    awaitWave(id, name, "t_1");
    fleet.run("approve", id, "--to", "t_2");
    awaitWave(id, name, "t_1", "t_2");
    fleet.run(path.commits() ? "approve" : "cancel", id);
    if (path.commits()) {
      committed.add(fleet.await(id).assertCommitted().at("/id"));
    } else {
      fleet.await(id).assertAborted();
      fleet.awaitActive();
    }
  }

  private void awaitWave(String id, String name, String... tenants) {
    fleet.awaitStatus(id, "/wave/number", String.valueOf(tenants.length));
    fleet.awaitStatus(id, "/state", "trial");
    fleet.nodes.forEach(node -> assertThat(changed(node, name)).containsExactly(tenants));
  }

  private void leaveOut(Path path, String name) {
    List<String> failing = path.commits() ? List.of("t_2") : List.of("t_2", "t_3");
    failing.forEach(
        tenant ->
            fleet
                .node(0)
                .byHand(
                    "ALTER TABLE " + tenant + "." + name + " ADD CONSTRAINT never CHECK (a = 1)"));
    Cli saga = fleet.await(submit(path, path.change().script(name), "--leave-out-failed", "1"));
    // When a catch-up is tried is a matter of timing, and a new tenant has its faults.
    proxy.judge(sql -> Proxy.Fate.PASS);
    assertThat(saga.json().at("/failed/0/targets").findValuesAsText("tenant"))
        .as(saga.toString())
        .containsExactlyInAnyOrderElementsOf(failing);
    if (path.commits()) {
      committed.add(saga.assertCommitted().at("/id"));
      assertThat(changed(fleet.node(0), name)).containsExactly("t_1", "t_3");
      fleet.node(0).byHand("ALTER TABLE t_2." + name + " DROP CONSTRAINT never");
      fleet.run("tenant", "add", "t_2", "--node", "a", "--timeout", Durations.format(Wait.LIMIT));
    } else {
      saga.assertAborted();
    }
  }

  private static List<String> changed(Database node, String table) {
    return node.query(
        "SELECT table_schema FROM information_schema.columns WHERE column_name = 'b' AND table_name = '"
            + table
            + "' ORDER BY 1");
  }

  private void runPastABuild(Path path, String name) {
    String build = name + "_build";
    Unchecked.run(
        () -> {
          Connection writer = fleet.node(0).hold("INSERT INTO " + name + "_big VALUES (2)");
          try (writer) {
            fleet.submit(
                "CREATE INDEX CONCURRENTLY " + build + " ON " + name + "_big (a)",
                "--id",
                build,
                "--commit",
                path.mode(),
                "--lock-budget",
                "1m",
                "--lock-timeout",
                "10s");
            Wait.until(
                "the build waits",
                () ->
                    !fleet
                        .node(0)
                        .query(
                            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query ~ 'INDEX CONCURRENTLY' AND wait_event_type = 'Lock'")
                        .isEmpty());
            runSaga(path, name, "--urgent");
          }
        });
    fleet.await(build).assertCommitted();
    committed.add(build);
    assertThat(fleet.nodes).allMatch(node -> node.has(build));
  }

  /** Node b fails only after a has voted, so that a always has the most to undo. */
  private void runSaga(Path path, String name, String... flags) {
    String script = path.change().script(name);
    String gated =
        path.change() == MatrixChange.CREATE_DATABASE
            ? "SELECT gate();\n" + script
            : script + "\n-- lockstep: allow scan-under-lock\nSELECT gate()";
    String id = submit(path, path.commits() ? script : gated, flags);
    if (path.commits()) {
      fleet.await(id).assertCommitted();
      committed.add(id);
      return;
    }
    JournalView view = Cluster.shared().orchestrator.view();
    Unchecked.run(
        () ->
            view.await(
                Wait.LIMIT,
                () ->
                    view.query(
                        fleet.name,
                        fleetView ->
                            fleetView.saga(id).parts().stream()
                                .anyMatch(part -> part.progress() == Progress.PREPARED))));
    fleet.openGate(1, true);
    assertThat(fleet.await(id).assertAborted().at("/error/message")).isEqualTo("planted failure");
  }

  @Override
  public void close() throws IOException {
    try (proxy;
        a;
        b) {
      fleet.close();
    }
  }
}
