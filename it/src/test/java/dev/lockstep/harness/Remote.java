package dev.lockstep.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.input.Durations;
import dev.lockstep.log.Threads;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** A fleet of some server, through the command line. */
public class Remote {
  public final String name;
  public final String server;

  public Remote(String server, String name) {
    this.server = server;
    this.name = name;
  }

  public Cli text(String... arguments) {
    return Cli.run(Cli.join(arguments, "--server", server, "--fleet", name));
  }

  public Cli run(String... arguments) {
    return text(Cli.join(arguments, "--json"));
  }

  /** Submits and waits for the end. */
  public Cli apply(String sql, String... flags) {
    return run(
        Cli.join(
            flags(flags, "submit", "--wait", "--timeout", Durations.format(Wait.LIMIT)),
            "-c",
            sql));
  }

  public Cli apply(Path file, String... flags) {
    return run(
        flags(
            flags, "submit", "--wait", "--timeout", Durations.format(Wait.LIMIT), file.toString()));
  }

  /** Applies it on another thread, so that a test can watch the nodes meanwhile. */
  public CompletableFuture<Cli> applyMeanwhile(Path file) {
    return CompletableFuture.supplyAsync(
        () -> apply(file), body -> Threads.daemon("apply", body).start());
  }

  /** Submits, and returns the id. */
  public String submit(String sql, String... flags) {
    Cli accepted = run(flags(flags, "submit", "-c", sql));
    assertThat(accepted.exit()).as(accepted.toString()).isZero();
    return accepted.at("/id");
  }

  public Cli await(String id) {
    return run("wait", id, "--timeout", Durations.format(Wait.LIMIT));
  }

  /** Waits until the saga's report has a text at a JSON pointer. */
  public Cli awaitStatus(String id, String pointer, String text) {
    return Wait.until().until(() -> run("status", id), status -> status.at(pointer).contains(text));
  }

  public void awaitNodes(String... states) {
    Wait.untilAsserted(() -> assertThat(run("nodes").ofNodes("state")).containsExactly(states));
  }

  public JsonNode nodeReport(String node) {
    return run("nodes")
        .json()
        .path("nodes")
        .valueStream()
        .filter(each -> each.path("name").asText().equals(node))
        .findFirst()
        .orElseThrow();
  }

  /** Waits until a field of a node's report holds a text. */
  public void awaitNode(String node, String field, String text) {
    Wait.untilAsserted(
        () ->
            assertThat(nodeReport(node).path(field).asText())
                .as(() -> nodeReport(node).toString())
                .contains(text));
  }

  /** Runs a {@code node} command that must be accepted. */
  public Cli alter(String... arguments) {
    Cli result = run(flags(arguments, "node"));
    assertThat(result.exit()).as(result.toString()).isZero();
    return result;
  }

  private static String[] flags(String[] flags, String... command) {
    return Cli.join(command, flags);
  }
}
