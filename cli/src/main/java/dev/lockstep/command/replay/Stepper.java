package dev.lockstep.command.replay;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FailureReport;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Meter;
import dev.lockstep.output.Output;
import dev.lockstep.replay.Replay;
import dev.lockstep.replay.ReplayReport;
import dev.lockstep.state.SagaView;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;

/** {@code replay --step}: one input at a time, with the saga's state after it. */
final class Stepper {
  private static final int CONTEXT = 6;
  private static final int NODES_SHOWN = 12;

  private final Replay replay;
  private final Output output;

  Stepper(Replay replay, Output output) {
    this.replay = replay;
    this.output = output;
  }

  int run(int first) throws IOException, InterruptedException {
    Meter screen = new Meter(output);
    String settings = screen.live ? stty("-g") : "";
    if (settings.isEmpty()) {
      throw new Problem("--step needs a terminal; use --until N");
    }
    Thread restore =
        new Thread(
            () -> {
              try {
                stty(settings);
              } catch (IOException | InterruptedException e) {
                output.progress("lockstep: cannot restore the terminal; run stty sane");
              }
            });
    Runtime.getRuntime().addShutdownHook(restore);
    stty("-icanon", "-echo", "min", "1");
    int at = Math.min(first, replay.inputs());
    for (int key = 0; key != 'q' && key != -1 && key != 4; key = System.in.read()) {
      // An arrow key ends in one of the letters A to D.
      at =
          switch (key) {
            case 'n', ' ', '\n', 'C', 'B' -> Math.min(at + 1, replay.inputs());
            case 'p', 'b', 'D', 'A' -> Math.max(at - 1, 1);
            case 'g' -> 1;
            case 'G' -> replay.inputs();
            default -> at;
          };
      screen.draw(picture(at));
    }
    return Exit.DONE;
  }

  private String picture(int at) {
    ReplayReport report = replay.report(at);
    List<ReplayReport.Step> steps = report.timeline();
    String state =
        report.difference() != null
            ? ReplayText.difference(report.difference())
            : state(requireNonNull(report.after()));
    return ReplayText.timeline(steps.subList(Math.max(0, steps.size() - CONTEXT), steps.size()))
        + "\n"
        + state
        + "\nInput "
        + at
        + " of "
        + replay.inputs()
        + ".  n or right: next   p or left: back   g, G: first, last   q: quit\n";
  }

  private static String state(ReplayReport.After after) {
    SagaView saga = after.own();
    String version = "; fleet at version " + after.view().version() + "\n";
    return saga == null
        ? "Saga: " + version
        : "Saga: "
            + Texts.word(saga.phase())
            + (saga.round() == null
                ? ""
                : ", round "
                    + saga.round().getNumber()
                    + (saga.roundOpen() ? " is open" : " has ended"))
            + version
            + Output.table(
                    saga.parts().stream()
                        .limit(NODES_SHOWN)
                        .map(part -> Output.row(part.node(), part.progress()))
                        .toList())
                .indent(2)
            + SagaText.failure("Error", FailureReport.of(saga.error()));
  }

  private static String stty(String... arguments) throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(Stream.concat(Stream.of("stty"), Stream.of(arguments)).toList())
            .redirectInput(ProcessBuilder.Redirect.INHERIT)
            .start();
    String printed = new String(process.getInputStream().readAllBytes(), UTF_8).strip();
    process.waitFor();
    return printed;
  }
}
