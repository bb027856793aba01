package dev.lockstep.harness;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.Postgres;
import dev.lockstep.embedded.PostgresPrograms;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.http.Access;
import dev.lockstep.http.Api;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.process.Hosting;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/** The real broker, orchestrator and PostgreSQL servers that the tests of one run share. */
public final class Cluster {
  /**
   * The role that workers and psql log in as. Any but postgres has only CREATEDB and CREATEROLE.
   */
  public static final String ROLE =
      requireNonNullElse(System.getenv("LOCKSTEP_TEST_ROLE"), "postgres");

  /** Nothing kills the shared broker. Tests that kill one start their own, as users run it. */
  private static final Map<String, String> NO_FSYNC =
      Map.of("log.flush.interval.messages", Long.toString(Long.MAX_VALUE));

  private static final Services SERVICES = new Services();
  private static final Path FOLDER = Unchecked.get(Cluster::createFolder);
  private static final Path PROGRAMS = Unchecked.get(() -> PostgresPrograms.find(FOLDER));
  private static final AtomicInteger NAMES = new AtomicInteger();
  private static final Map<Integer, Postgres> SERVERS = new HashMap<>();
  private static Cluster shared;

  public final EventLog log;
  public final Orchestrator orchestrator;
  public final Hosting hosting;
  public final String url;

  private Cluster() throws Exception {
    String kafka =
        Containers.WANTED
            ? Containers.kafka(SERVICES)
            : SERVICES
                .add(
                    new EmbeddedKafka(
                        Ports.loopback(Ports.free()), FOLDER.resolve("kafka"), NO_FSYNC))
                .address();
    log = SERVICES.add(EventLog.open(KafkaSettings.at(kafka)));
    orchestrator = SERVICES.add(new Orchestrator(log, FOLDER, Cluster::fail));
    Api api = SERVICES.add(new Api(Ports.loopback(0), new Access(null, null, null)));
    hosting = SERVICES.add(new Hosting(log, orchestrator.view(), FOLDER, List.of(), Cluster::fail));
    hosting.forgetRemovedNodes();
    api.serve(orchestrator, hosting);
    url = api.url();
  }

  public static synchronized Cluster shared() {
    shared = shared == null ? Unchecked.get(Cluster::new) : shared;
    return shared;
  }

  /** Servers 0 and 1 allow prepared transactions, 2 does not, and 3 is for psql to compare with. */
  public static Postgres server(int number) {
    synchronized (SERVERS) {
      return SERVERS.computeIfAbsent(
          number,
          n ->
              Containers.WANTED
                  ? Containers.postgres(SERVICES, settings(n < 2))
                  : SERVICES.add(startServer(folder(), Ports.free(), n < 2)));
    }
  }

  public static LocalPostgres startServer(Path folder, int port, boolean twoPhase, String... more) {
    boolean fresh = !Files.exists(folder);
    LocalPostgres server =
        Unchecked.get(
            () ->
                new LocalPostgres(
                    PROGRAMS,
                    folder,
                    port,
                    Stream.concat(settings(twoPhase).stream(), Stream.of(more)).toList()));
    if (fresh && !ROLE.equals("postgres")) {
      Database admin = new Database(server, "postgres");
      admin.execute("CREATE ROLE " + ROLE + " LOGIN CREATEDB CREATEROLE");
      if (admin.major() >= 16) {
        admin.execute("ALTER ROLE " + ROLE + " SET createrole_self_grant = 'set, inherit'");
      }
    }
    return server;
  }

  private static List<String> settings(boolean twoPhase) {
    return List.of(
        "fsync=off",
        "max_connections=300",
        "shared_buffers=32MB",
        "max_prepared_transactions=" + (twoPhase ? 100 : 0));
  }

  public static Path programs() {
    return PROGRAMS;
  }

  /** A name that no other test uses. */
  public static String name(String prefix) {
    return prefix + "_" + NAMES.incrementAndGet();
  }

  /** A path that does not exist yet, and is deleted at the end of the run. */
  public static Path folder() {
    return FOLDER.resolve(name("folder"));
  }

  public static void fail(Throwable error) {
    LoggerFactory.getLogger(Cluster.class).error("a service has failed", error);
  }

  private static Path createFolder() throws IOException {
    Path folder = Files.createTempDirectory("lockstep-test-");
    folder.toFile().setExecutable(true, false);
    SERVICES.add(() -> discard(folder));
    Runtime.getRuntime().addShutdownHook(new Thread(SERVICES::close));
    return folder;
  }

  /**
   * Deleting a thousand databases takes longer than Surefire waits for the JVM to end. Whatever a
   * killed deletion has left goes with the next.
   */
  private static void discard(Path folder) throws IOException {
    Path bin =
        Files.createDirectories(
            folder.resolveSibling("lockstep-test-discarded-" + System.getProperty("user.name")));
    Files.move(folder, bin.resolve(folder.getFileName()));
    new ProcessBuilder("sh", "-c", "rm -rf \"$0\"/*", bin.toString()).start();
  }
}
