package dev.lockstep.command.node;

import dev.lockstep.document.FleetReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.NodeReport.State;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Threads;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Meter;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Follows a node until it is a member, or something stops it. */
final class JoinProgress {
  /** A node that was just added is down until its worker has connected. */
  private static final Duration DOWN = Duration.ofSeconds(20);

  private JoinProgress() {}

  /** Prints the result, and returns the exit code. */
  static int follow(
      Client client, Output output, String name, @Nullable Duration timeout, boolean goesOn) {
    Instant deadline = Client.deadline(timeout);
    Instant upAt = Instant.now();
    Meter progress = new Meter(output);
    long revision = 0;
    while (true) {
      FleetReport fleet = client.api().nodes();
      NodeReport node =
          fleet.nodes().stream()
              .filter(each -> each.name().equals(name))
              .findFirst()
              .orElseThrow(
                  () -> new Stop(Exit.FAILED, "node " + name + " was removed meanwhile", null));
      State state = node.state();
      upAt = state == State.DOWN ? upAt : Instant.now();
      boolean underWay =
          state == State.JOINING
              ? node.error() == null
              : state == State.DOWN && Instant.now().isBefore(upAt.plus(DOWN));
      if (!underWay || Instant.now().isAfter(deadline)) {
        progress.erase();
        output.result(node, report -> describe(report, goesOn));
        return underWay ? Exit.NO_ANSWER : state == State.ACTIVE ? Exit.DONE : Exit.FAILED;
      }
      progress.bar(
          node.version(),
          Math.max(node.version(), fleet.version()),
          "node " + name + " is " + (state == State.DOWN ? "connecting" : Texts.word(state)));
      // A busy fleet changes all the time.
      Threads.sleep(Duration.ofMillis(20));
      revision = client.api().revision(revision, Duration.ofMillis(200)).revision();
    }
  }

  static String describe(NodeReport node, boolean goesOn) {
    String headline = "Node " + Output.cell(node.name()) + " is " + Output.cell(node.state());
    if (node.error() != null) {
      return headline
          + ", at version "
          + node.version()
          + (goesOn ? ", and keeps trying.\n" : ".\n")
          + SagaText.failure("Error", node.error());
    }
    if (node.state() == State.DOWN && node.postgres() == null) {
      return "Node "
          + Output.cell(node.name())
          + " is declared, and not connected yet: "
          + Output.cell(node.reason())
          + ". Follow it with lockstep nodes";
    }
    String note = NodesCommand.note(node);
    return headline
        + ", at version "
        + node.version()
        + (note.isEmpty() ? "." : ": " + note)
        + (node.next() == null ? "" : "\n  " + node.next());
  }
}
