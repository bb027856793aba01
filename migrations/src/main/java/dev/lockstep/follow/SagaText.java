package dev.lockstep.follow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.PartReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Output;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A saga's report as text. */
public final class SagaText {
  static final int NODES_SHOWN = 12;

  private SagaText() {}

  public static String describe(SagaReport saga) {
    StringBuilder text =
        new StringBuilder(headline(saga))
            .append('\n')
            .append(
                (saga.dryRun() && saga.hasEnded()
                        ? rehearsals(saga)
                        : NodeProgress.table(saga.nodes()))
                    .indent(2));
    List<List<String>> steps = new ArrayList<>();
    saga.steps()
        .forEach(
            step -> steps.add(Output.row("step " + (steps.size() + 1), step.state(), step.id())));
    text.append(Output.table(steps).indent(2))
        .append(failure("Error", saga.error()))
        .append(otherErrors(saga))
        .append(failure("Held up", saga.lastFailure()));
    saga.warnings().forEach(warning -> text.append("Warning: ").append(warning).append('\n'));
    if (saga.approvedBy() != null || saga.cancelledBy() != null || saga.awaitsApproval()) {
      text.append(
          Stream.of(
                  after("submitted by ", saga.submittedBy()),
                  after("approved by ", saga.approvedBy()),
                  after("cancelled by ", saga.cancelledBy()))
              .filter(act -> !act.isEmpty())
              .collect(Collectors.joining("; ", "It was ", ".\n")));
    }
    return text
        + line("Result columns changed: ", saga.reshaped())
        + saga.summary()
        + (saga.isOnTrial()
            ? "\nRun lockstep approve, or cancel, with the id " + saga.id() + "."
            : "");
  }

  /**
   * Of the nodes that have failed beside the one that aborted the saga. A dry run lists them
   * itself.
   */
  private static String otherErrors(SagaReport saga) {
    if (saga.error() == null || saga.dryRun()) {
      return "";
    }
    Map<String, List<String>> byError = new LinkedHashMap<>();
    for (PartReport node : saga.nodes()) {
      if (node.error() != null && !node.name().equals(saga.error().node())) {
        byError
            .computeIfAbsent(
                place(node.error()) + ": " + node.error().message(), same -> new ArrayList<>())
            .add(node.name());
      }
    }
    return byError.entrySet().stream()
        .limit(NODES_SHOWN)
        .map(
            error ->
                "Also on "
                    + (error.getValue().size() == 1 ? "node " : "nodes ")
                    + Texts.names(error.getValue())
                    + error.getKey()
                    + "\n")
        .collect(Collectors.joining());
  }

  static String headline(SagaReport saga) {
    // A trial has three rounds when all goes well.
    int usual = saga.canary().isEmpty() ? 1 : 3;
    return "Saga "
        + saga.id()
        + ": "
        + Texts.word(saga.state())
        + (saga.urgent() ? ", urgent" : "")
        + (saga.canary().isEmpty() ? "" : ", canary " + String.join(", ", saga.canary()))
        + (saga.round() > usual ? " (round " + saga.round() + ")" : "");
  }

  private static String rehearsals(SagaReport saga) {
    StringBuilder text = new StringBuilder();
    for (PartReport node : saga.nodes()) {
      PartReport.Rehearsal run = requireNonNull(node.rehearsal());
      text.append(
          node.name()
              + ": "
              + run.result()
              + (node.tenants() == null ? "" : " in " + Texts.count(node.tenants(), "tenant"))
              + (run.millis() == null ? "" : ", " + run.millis() + " ms in its transaction")
              + (run.stagingMillis() == null
                  ? ""
                  : ", after " + run.stagingMillis() + " ms of staging")
              + (run.error() == null
                  ? ""
                  : after(", in tenant ", run.error().tenant()) + ": " + run.error().message())
              + "\n"
              + line(
                  "  locks ",
                  run.locks().stream()
                      .map(lock -> lock.object() + " (" + lock.mode() + ")")
                      .toList())
              + line("  rewrites ", run.rewritten())
              + line("  reshapes ", run.reshaped()));
    }
    return text.toString();
  }

  public static String failure(String label, @Nullable FailureReport failure) {
    return failure == null
        ? ""
        : label
            + after(" on node ", failure.node())
            + place(failure)
            + ": "
            + failure.message()
            + "\n"
            + (failure.source() == null
                ? ""
                : "  " + Output.cell(failure.line()) + " | " + failure.source() + "\n")
            + after("Blocked by: ", failure.blocker()).indent(2)
            + after("Detail: ", failure.detail()).indent(2)
            + after("Hint: ", failure.hint()).indent(2);
  }

  private static String place(FailureReport failure) {
    return after(" in tenant ", failure.tenant())
        + after(" in ", failure.file())
        + after(" at line ", failure.line())
        + (failure.sqlstate() == null ? "" : " (SQLSTATE " + failure.sqlstate() + ")");
  }

  private static String after(String words, @Nullable Object value) {
    return value == null ? "" : words + value;
  }

  private static String line(String words, List<String> items) {
    return items.isEmpty() ? "" : words + String.join(", ", items) + "\n";
  }
}
