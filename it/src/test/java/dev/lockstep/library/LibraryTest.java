package dev.lockstep.library;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;

import dev.lockstep.api.Configuration;
import dev.lockstep.api.Drift;
import dev.lockstep.api.Info;
import dev.lockstep.api.Listener;
import dev.lockstep.api.Lockstep;
import dev.lockstep.api.LockstepException;
import dev.lockstep.api.LockstepException.Kind;
import dev.lockstep.api.Plan;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The library as a program calls it. {@code SpringBootTest} has it inside an application's jar. */
@Tag("postgres")
class LibraryTest {
  private final Database eu = Database.create(Cluster.server(0));
  private final Database us = Database.create(Cluster.server(2));
  private final Path folder =
      Folders.of(
          "V1__t.sql | CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)");

  @Test
  void migratesTellsPlansUndoesAndCompares() {
    List<String> heard = new ArrayList<>();
    Lockstep lockstep =
        configure()
            .listener(
                new Listener() {
                  @Override
                  public void onApplied(String file) {
                    heard.add(file);
                    throw new IllegalStateException("a listener's own fault");
                  }
                })
            .load();
    assertThat(lockstep.info().pending()).containsExactly("V1__t.sql");
    assertThat(lockstep.migrate().applied()).containsExactly("V1__t.sql").isEqualTo(heard);
    assertThat(lockstep.migrate().applied()).isEmpty();

    Folders.add(
        folder,
        "V2__wide.sql | SELECT 1;~ALTER TABLE t ALTER n TYPE bigint\nU2__wide.sql | ALTER TABLE t ALTER n TYPE int");
    Plan plan = lockstep.plan();
    assertThat(plan.files()).containsExactly("V2__wide.sql");
    assertThat(plan.statements())
        .extracting(Plan.Statement::line, Plan.Statement::table)
        .contains(tuple(2, "t"));
    assertThat(plan.hazards()).extracting(Plan.Hazard::line).containsExactly(2);
    assertThat(lockstep.migrate().version()).isEqualTo(2);
    assertThat(lockstep.undo("1").undone()).containsExactly("V2__wide.sql");
    assertThat(us.query("SELECT pg_typeof(n) FROM t")).containsExactly("integer");
    assertThat(lockstep.info().migrations())
        .extracting(Info.Migration::state)
        .containsExactly(Info.State.APPLIED, Info.State.PENDING);

    assertThat(lockstep.drift().found()).isFalse();
    us.byHand("CREATE TABLE stray ()");
    assertThat(lockstep.drift().differences())
        .extracting(Drift.Difference::object)
        .containsExactly("public.stray");
  }

  @Test
  void itsEnumsHaveEveryValueThatARunCanGive() {
    assertThat(Stream.of(Info.State.values()).map(Enum::name))
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(dev.lockstep.migrate.State.values()).map(Enum::name).toList());
    assertThat(Stream.of(Plan.Way.values()).map(Enum::name))
        .containsExactlyInAnyOrderElementsOf(
            Stream.of(dev.lockstep.schemas.Way.values()).map(Enum::name).toList());
  }

  @ParameterizedTest
  @EnumSource
  void anAbortHasItsPlaceAndATenantComesAtASignUp(Configuration.Commit mode) {
    Database other = Database.create(Cluster.server(1));
    Lockstep lockstep =
        Lockstep.configure()
            .node("eu", eu.url())
            .node("ap", other.jdbcUrl(), Cluster.ROLE, "unused")
            .locations(folder.toString())
            .tenants("t_*")
            .commit(mode)
            .lockTimeout(Duration.ofSeconds(1))
            .load();
    lockstep.migrate();
    assertThat(lockstep.addTenant("t_acme", "ap").version()).isOne();
    other.byHand("INSERT INTO t_acme.t VALUES (2, -1)");
    Folders.add(
        folder, "V2__ok.sql | SELECT 1\nV3__check.sql | SELECT 1;~ALTER TABLE t ADD CHECK (n > 0)");
    LockstepException error = catchThrowableOfType(LockstepException.class, lockstep::migrate);
    assertThat(
            List.of(
                error.kind(),
                error.node(),
                error.tenant(),
                error.file(),
                error.line(),
                error.sqlState(),
                error.applied()))
        .containsExactly(
            Kind.FAILED,
            "ap",
            "t_acme",
            folder.resolve("V3__check.sql").toString(),
            2,
            "23514",
            List.of("V2__ok.sql"));

    other.byHand(
        "DELETE FROM t_acme.t WHERE n < 0", "CREATE SCHEMA t_odd", "CREATE TABLE t_odd.x ()");
    assertThat(catchThrowableOfType(LockstepException.class, lockstep::migrate).tenant())
        .isEqualTo("t_odd");
  }

  @Test
  void badSettingsAreRefusedWithoutTheirPasswords() {
    Map<String, ThrowingCallable> calls =
        Map.of(
            "at least one node", () -> Lockstep.configure().load(),
            "is null", () -> Lockstep.configure().node("a", null).load(),
            "must look like", () -> Lockstep.configure().node("a", "mysql://u:hunter2@h/d").load(),
            "same database", () -> configure().node("again", eu.url()).load(),
            "no such folder on the class path",
                () -> configure().locations("classpath:absent").load().migrate(),
            "several nodes", () -> configure().load().addTenant("t_1"),
            "lockTimeout", () -> configure().lockTimeout(Duration.ofDays(-1)).load().migrate(),
            "cannot connect",
                () ->
                    configure()
                        .node("far", "postgres://u:hunter2@127.0.0.1:" + Ports.free() + "/d")
                        .load()
                        .migrate());
    calls.forEach(
        (cause, call) ->
            assertThatThrownBy(call)
                .isInstanceOf(LockstepException.class)
                .hasMessageContaining(cause)
                .hasMessageNotContaining("hunter2"));
    assertThat(eu.has("t")).isFalse();
  }

  @Test
  void readsAFolderInAJarInsideAJar() throws IOException {
    Path inner =
        jar(
            Map.of(
                "db/",
                new byte[0],
                "db/my files/",
                new byte[0],
                "db/my files/20240101_a/",
                new byte[0],
                "db/my files/20240101_a/migration.sql",
                "CREATE TABLE a ()".getBytes(UTF_8)));
    Path outer = jar(Map.of("lib/inner.jar", Files.readAllBytes(inner)));
    URL nested = URI.create("jar:" + outer.toUri() + "!/lib/inner.jar!/db/my%20files").toURL();
    ClassLoader likeBoot =
        new ClassLoader(null) {
          @Override
          public Stream<URL> resources(String name) {
            return Stream.of(nested);
          }
        };
    assertThat(
            configure()
                .locations("classpath:db/my files")
                .classLoader(likeBoot)
                .load()
                .migrate()
                .applied())
        .containsExactly("20240101_a");
    try (URLClassLoader plain = new URLClassLoader(new URL[] {inner.toUri().toURL()}, null)) {
      assertThat(
              configure()
                  .locations("classpath:/db/my files/")
                  .classLoader(plain)
                  .load()
                  .info()
                  .pending())
          .isEmpty();
    }
  }

  @Test
  void anInterruptCancelsAndNoThreadOrSessionOutlivesACall() throws Exception {
    ThreadGroup group = new ThreadGroup("caller");
    List<Object> ended = new CopyOnWriteArrayList<>();
    Thread caller =
        new Thread(
            group,
            () -> {
              configure().load().migrate();
              Folders.add(
                  folder,
                  "V2__slow.sql | CREATE INDEX CONCURRENTLY ON t (n); INSERT INTO t VALUES (2, 2); SELECT pg_sleep(600)");
              ended.add(
                  catchThrowableOfType(LockstepException.class, configure().load()::migrate)
                      .kind());
              ended.add(Thread.interrupted());
              Thread[] threads = new Thread[100];
              // The driver has one of its own for all connections of a process.
              ended.add(
                  Stream.of(threads)
                      .limit(group.enumerate(threads))
                      .map(Thread::getName)
                      .filter(name -> !name.startsWith("PostgreSQL"))
                      .toList());
            },
            "caller");
    caller.start();
    Wait.until("it runs", () -> eu.isRunning("pg_sleep") && us.isRunning("pg_sleep"));
    caller.interrupt();
    caller.join();
    assertThat(ended).containsExactly(Kind.INTERRUPTED, true, List.of("caller"));
    for (Database node : List.of(eu, us)) {
      assertThat(node.leaks("none")).isEmpty();
      assertThat(node.query("SELECT id FROM t")).containsExactly("1");
      Wait.until(
          "its sessions are gone",
          () ->
              node.query(
                      "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'lockstep'")
                  .isEmpty());
    }
    assertThat(configure().load().info().pending()).containsExactly("V2__slow.sql");
  }

  @Test
  void tenCallsAtOnceApplyEachFileOnce() {
    Folders.add(folder, "V2__n.sql | UPDATE t SET n = n + 1");
    List<String> applied = new CopyOnWriteArrayList<>();
    Unchecked.together(
        Collections.nCopies(10, () -> applied.addAll(configure().load().migrate().applied())));
    assertThat(applied).containsExactly("V1__t.sql", "V2__n.sql");
    assertThat(us.query("SELECT n FROM t")).containsExactly("2");
  }

  private Configuration configure() {
    return Lockstep.configure()
        .node("eu", eu.url())
        .node("us", us.url())
        .locations(folder.toString());
  }

  private static Path jar(Map<String, byte[]> entries) throws IOException {
    Path jar = Path.of(Cluster.folder() + ".jar");
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(jar))) {
      for (Map.Entry<String, byte[]> entry : new TreeMap<>(entries).entrySet()) {
        out.putNextEntry(new ZipEntry(entry.getKey()));
        out.write(entry.getValue());
      }
    }
    return jar;
  }

  @Test
  void nodesComeFromACatalogAndAFailingTenantIsLeftOutOfItsBatch() {
    Database catalog = Database.create(Cluster.server(1));
    catalog.byHand("CREATE TABLE shards AS SELECT 'eu' AS name, '" + eu.url() + "' AS url");
    eu.byHand("CREATE SCHEMA t_1", "CREATE SCHEMA t_2", "CREATE SCHEMA t_3");
    Lockstep lockstep =
        Lockstep.configure()
            .discover(catalog.url(), "TABLE shards")
            .locations(folder.toString())
            .tenants("t_*")
            .tenantBatch(2)
            .leaveOutFailed(1)
            .load();
    lockstep.migrate();
    eu.execute("INSERT INTO t_2.t VALUES (2, -1)");
    Folders.add(folder, "V2__check.sql | ALTER TABLE t ADD CONSTRAINT fine CHECK (n > -1)");
    String checked =
        "SELECT connamespace::regnamespace::text FROM pg_constraint WHERE conname = 'fine' ORDER BY 1";
    assertThat(lockstep.migrate().warnings().toString()).contains("t_2");
    assertThat(eu.query(checked)).containsExactly("t_1", "t_3");
    eu.execute("DELETE FROM t_2.t");
    lockstep.migrate();
    assertThat(eu.query(checked)).containsExactly("t_1", "t_2", "t_3");
  }
}
