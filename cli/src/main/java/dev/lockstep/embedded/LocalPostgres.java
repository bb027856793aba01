package dev.lockstep.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Problem;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A PostgreSQL server on loopback, for trials, tests and captures. */
public final class LocalPostgres implements Postgres, AutoCloseable {
  /**
   * The shell stops the server when its standard input ends, and so also when this process is
   * killed. It ignores Ctrl-C, so that the workers can settle their votes first.
   */
  private static final String KEEPER =
      """
      trap '' INT TERM HUP
      "$1" -D "$2" -w -m fast stop >/dev/null 2>&1
      "$1" -D "$2" -w -l "$2/server.log" -o "$3" start >/dev/null 2>&1 || exit
      echo started
      read -r _
      "$1" -D "$2" -w -m "$4" stop >/dev/null 2>&1
      if [ "$4" = immediate ]; then rm -rf "$2"; fi
      """;

  private final Process keeper;
  private final int port;

  /**
   * Creates the server if the folder is new. It trusts every local client. {@code settings} are of
   * the form {@code name=value}.
   */
  public LocalPostgres(Path programs, Path folder, int port, List<String> settings)
      throws IOException, InterruptedException {
    this(programs, folder, port, settings, null);
  }

  /** A new server that asks for this password, and whose files go when it stops. */
  public static LocalPostgres throwaway(Path programs, String password, List<String> settings)
      throws IOException, InterruptedException {
    Path folder = Files.createTempDirectory("lockstep-scratch-");
    try {
      return new LocalPostgres(programs, folder, Ports.free(), settings, password);
    } catch (Problem e) {
      Programs.run(List.of("rm", "-rf", folder.toString()));
      throw e;
    }
  }

  private LocalPostgres(
      Path programs, Path folder, int port, List<String> settings, @Nullable String password)
      throws IOException, InterruptedException {
    this.port = port;
    Path data = Files.createDirectories(folder).toAbsolutePath();
    List<String> asOrdinaryUser = asOrdinaryUser(data);
    if (!Files.exists(data.resolve("PG_VERSION"))) {
      // The pipe must be the ordinary user's own, or initdb may not open it.
      Programs.Result made =
          Programs.run(
              join(
                  asOrdinaryUser,
                  "sh",
                  "-c",
                  password == null
                      ? "\"$@\" -A trust"
                      : "cat | \"$@\" -A password --pwfile=/dev/stdin",
                  "lockstep-initdb",
                  programs.resolve("initdb").toString(),
                  "-D",
                  data.toString(),
                  "-U",
                  "postgres",
                  "-E",
                  "UTF8",
                  "--no-locale",
                  "--no-sync"),
              requireNonNullElse(password, ""));
      if (!made.succeeded()) {
        throw new Problem(
            "cannot create a PostgreSQL server in " + data + ": " + made.output().strip());
      }
    }
    String options =
        Stream.concat(
                Stream.of("port=" + port, "listen_addresses=127.0.0.1", "unix_socket_directories="),
                settings.stream())
            .map(setting -> "-c " + setting)
            .collect(Collectors.joining(" "));
    keeper =
        new ProcessBuilder(
                join(
                    asOrdinaryUser,
                    "sh",
                    "-c",
                    KEEPER,
                    "lockstep-postgres",
                    programs.resolve("pg_ctl").toString(),
                    data.toString(),
                    options,
                    password == null ? "fast" : "immediate"))
            .directory(new File("/"))
            .redirectErrorStream(true)
            .start();
    if (!"started".equals(keeper.inputReader(UTF_8).readLine())) {
      List<String> log =
          Files.exists(data.resolve("server.log"))
              ? Files.readAllLines(data.resolve("server.log"))
              : List.of();
      throw new Problem(
          "PostgreSQL does not start in "
              + data
              + ": "
              + String.join(" ", log.subList(Math.max(0, log.size() - 3), log.size())));
    }
  }

  /**
   * PostgreSQL refuses to run as root. A user namespace keeps root's files within reach, but
   * containers forbid it.
   */
  private static List<String> asOrdinaryUser(Path data) throws InterruptedException {
    if (!Programs.run(List.of("id", "-u")).output().strip().equals("0")) {
      return List.of();
    }
    if (Programs.run(List.of("unshare", "-U", "true")).succeeded()) {
      return List.of("unshare", "-U");
    }
    Programs.run(List.of("chown", "65534:65534", data.toString()));
    return List.of("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups");
  }

  private static List<String> join(List<String> prefix, String... command) {
    return Stream.concat(prefix.stream(), Stream.of(command)).toList();
  }

  @Override
  public int port() {
    return port;
  }

  @Override
  public void close() throws IOException {
    keeper.getOutputStream().close();
    keeper.onExit().join();
  }
}
