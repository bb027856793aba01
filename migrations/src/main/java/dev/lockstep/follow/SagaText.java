package dev.lockstep.follow;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.Commands;
import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FaultReport;
import dev.lockstep.document.PartReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.WaveReport;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Output;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A saga's report as text. */
public final class SagaText {
  static final int NODES_SHOWN = 12;
  private static final int WARNINGS_SHOWN = 20;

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
        .append(
            saga.wave() == null || !saga.isOnTrial() ? "" : failure("Error", saga.wave().error()))
        .append(saga.failed().isEmpty() ? otherErrors(saga) : failed(saga))
        .append(failure("Held up", saga.lastFailure()));
    saga.warnings().stream()
        .limit(WARNINGS_SHOWN)
        .forEach(warning -> text.append("Warning: ").append(warning).append('\n'));
    int unshown = saga.warnings().size() - WARNINGS_SHOWN;
    text.append(
        unshown > 0 ? "And " + Texts.count(unshown, "more warning") + "; --json has all.\n" : "");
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
        + (saga.isOnTrial() ? "\n" + decision(saga.id()) : "");
  }

  /** What to run for a saga that waits for a person. */
  public static String decision(String id) {
    return "Run lockstep approve "
        + Commands.quote(id)
        + " or lockstep cancel "
        + Commands.quote(id);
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
    // A wave takes two rounds, and so does finding the targets that fail.
    WaveReport wave = saga.wave();
    int usual =
        (wave == null ? 1 : 1 + 2 * wave.number())
            + (saga.tenantBatch() > 0 ? 1 : 0)
            + (saga.failed().isEmpty() ? 0 : 2);
    List<String> canaries =
        wave == null
            ? List.of()
            : Stream.of(wave.nodes(), wave.tenants(), Stream.ofNullable(wave.share()).toList())
                .flatMap(List::stream)
                .toList();
    return "Saga "
        + saga.id()
        + ": "
        + Texts.word(saga.state())
        + (saga.urgent() ? ", urgent" : "")
        + (wave == null || wave.number() == 1 ? "" : ", wave " + wave.number())
        + (canaries.isEmpty() ? "" : ", canary " + Texts.names(canaries))
        + (saga.round() > usual ? " (round " + saga.round() + ")" : "");
  }

  /** Every target in which it has failed, by cause. One alone is named by its error. */
  private static String failed(SagaReport saga) {
    int count = saga.failed().stream().mapToInt(FaultReport::count).sum();
    boolean isError = saga.error() != null || (saga.wave() != null && saga.wave().error() != null);
    if (isError && count == 1 && !saga.cancelled()) {
      return "";
    }
    StringBuilder text =
        new StringBuilder(
            (isError ? "It fails in " : "Left out, because it fails there: ")
                + (count > Limits.LEFT_OUT ? "at least " : "")
                + Texts.count(count, saga.perTenant() ? "tenant" : "node")
                + "\n");
    for (FaultReport fault : saga.failed()) {
      text.append(
          "  "
              + fault.count()
              + place(fault.error().withTenant(null))
              + ": "
              + fault.error().message()
              + "\n");
      Map<String, List<String>> byNode =
          fault.targets().stream()
              .collect(
                  Collectors.groupingBy(
                      target -> target.tenant() == null ? "" : "on " + target.node() + ": ",
                      TreeMap::new,
                      Collectors.mapping(
                          target -> Output.cell(requireNonNullElse(target.tenant(), target.node())),
                          Collectors.toList())));
      byNode.forEach((node, names) -> text.append("    " + node + String.join(", ", names) + "\n"));
      text.append(
          fault.count() > fault.targets().size()
              ? "    and " + (fault.count() - fault.targets().size()) + " more\n"
              : "");
    }
    return text.toString();
  }

  /** In a large fleet, the slowest node stands for those with the same result. */
  private static String rehearsals(SagaReport saga) {
    boolean many = saga.nodes().size() > NODES_SHOWN;
    Collection<List<PartReport>> groups =
        saga.nodes().stream()
            .collect(
                Collectors.groupingBy(
                    node -> many ? gist(run(node)) : List.of(node.name()),
                    LinkedHashMap::new,
                    Collectors.toList()))
            .values();

    return groups.stream()
            .sorted(Comparator.comparing(alike -> many && run(alike.get(0)).error() == null))
            .limit(NODES_SHOWN)
            .map(SagaText::rehearsal)
            .collect(Collectors.joining())
        + (groups.size() <= NODES_SHOWN ? "" : "More nodes have other results; --json has each.\n");
  }

  private static List<Object> gist(PartReport.Rehearsal run) {
    return List.of(
        run.result(),
        run.error() == null ? "" : run.error().sqlstate() + " " + run.error().line(),
        run.locks(),
        run.rewritten(),
        run.reshaped());
  }

  private static PartReport.Rehearsal run(PartReport node) {
    return requireNonNull(node.rehearsal());
  }

  private static String rehearsal(List<PartReport> alike) {
    PartReport node =
        Collections.max(
            alike, Comparator.comparingLong(each -> requireNonNullElse(run(each).millis(), 0L)));
    PartReport.Rehearsal run = run(node);
    return (alike.size() == 1 ? "" : alike.size() + " nodes, of which the slowest is ")
        + node.name()
        + ": "
        + run.result()
        + (node.tenants() == null || run.error() != null
            ? ""
            : " in " + Texts.count(node.tenants(), "tenant"))
        + (run.millis() == null ? "" : ", " + run.millis() + " ms in its transaction")
        + (run.stagingMillis() == null ? "" : ", after " + run.stagingMillis() + " ms of staging")
        + (run.error() == null
            ? ""
            : after(", in tenant ", run.error().tenant()) + ": " + run.error().message())
        + "\n"
        + line(
            "  locks ",
            run.locks().stream().map(lock -> lock.object() + " (" + lock.mode() + ")").toList())
        + line("  rewrites ", run.rewritten())
        + line("  reshapes ", run.reshaped());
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
