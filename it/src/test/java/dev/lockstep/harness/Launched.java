package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A Lockstep process, started through the launcher. */
public final class Launched implements AutoCloseable {
  private final Map<String, String> environment;
  private final String[] arguments;
  private final Path launcher;
  private Process process;
  private Path out;
  private Path err;

  public Launched(String... arguments) {
    this(Map.of(), arguments);
  }

  public Launched(Map<String, String> environment, String... arguments) {
    this(Path.of("../lockstep"), environment, arguments);
  }

  public Launched(Path launcher, Map<String, String> environment, String... arguments) {
    this.launcher = launcher;
    this.environment = environment;
    this.arguments = arguments.clone();
    start();
  }

  /** Starts it again with the same arguments. */
  public void start() {
    out = Cluster.folder();
    err = Cluster.folder();
    ProcessBuilder builder =
        new ProcessBuilder(Cli.join(new String[] {launcher.toAbsolutePath().toString()}, arguments))
            .directory(out.getParent().toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    builder.environment().put("LOCKSTEP_JAVA_OPTS", "-Xmx512m");
    builder.environment().putAll(environment);
    process = Unchecked.get(builder::start);
  }

  /** Waits until a server is ready. */
  public Launched ready() {
    awaitOutput("ready at");
    return this;
  }

  /** As an operator stops it. */
  public void stop() {
    signal("TERM");
    awaitExit();
  }

  public String out() {
    return Unchecked.get(() -> Files.readString(out));
  }

  public String err() {
    return Unchecked.get(() -> Files.readString(err));
  }

  /** Waits for it to print something, and returns the pattern's first group. */
  public String awaitOutput(String pattern) {
    Matcher found =
        Wait.until()
            .until(
                () -> Pattern.compile(pattern).matcher(out() + err()),
                matcher -> matcher.find() || !process.isAlive());
    assertThat(process.isAlive()).as(this::err).isTrue();
    return found.group(found.groupCount());
  }

  public Cli awaitExit() {
    Wait.until("the process has ended", () -> !process.isAlive());
    return new Cli(process.exitValue(), out(), err());
  }

  public void signal(String name) {
    assertThat(
            Unchecked.get(
                    () -> Programs.run(List.of("sh", "-c", "kill -" + name + " " + process.pid())))
                .succeeded())
        .isTrue();
  }

  public ProcessHandle handle() {
    return process.toHandle();
  }

  public void kill() {
    process.destroyForcibly().onExit().join();
  }

  @Override
  public void close() {
    kill();
  }

  /** A server on a Kafka of its own process. {@code nodes} are the values of {@code --node}. */
  public static Launched server(String kafka, String listen, Path data, String... nodes) {
    return new Launched(
        Cli.join(
            new String[] {
              "server", "--kafka", kafka, "--listen", listen, "--data", data.toString()
            },
            Stream.of(nodes).map(node -> "--node=" + node).toArray(String[]::new)));
  }
}
