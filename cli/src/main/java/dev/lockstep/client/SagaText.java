package dev.lockstep.client;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.input.Texts;
import dev.lockstep.terminal.Output;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A saga's report as text. */
public final class SagaText {
  static final int NODES_SHOWN = 12;

  private SagaText() {}

  public static String describe(JsonNode saga) {
    StringBuilder text =
        new StringBuilder(headline(saga))
            .append('\n')
            .append(
                (saga.path("dryRun").asBoolean() && Client.hasEnded(saga)
                        ? rehearsals(saga)
                        : NodeProgress.table(saga))
                    .indent(2));
    List<List<String>> steps = new ArrayList<>();
    saga.path("steps")
        .forEach(
            step ->
                steps.add(
                    List.of(
                        "step " + (steps.size() + 1),
                        step.path("state").asText(),
                        field(step, "id"))));
    text.append(Output.table(steps).indent(2));
    text.append(failure("Error", saga.path("error")))
        .append(otherErrors(saga))
        .append(failure("Held up", saga.path("lastFailure")));
    saga.path("warnings")
        .forEach(warning -> text.append("Warning: ").append(warning.asText()).append('\n'));
    if (saga.hasNonNull("approvedBy")
        || saga.hasNonNull("cancelledBy")
        || saga.path("awaitsApproval").asBoolean()) {
      text.append(
          Stream.of("submitted", "approved", "cancelled")
              .filter(act -> saga.hasNonNull(act + "By"))
              .map(act -> act + " by " + field(saga, act + "By"))
              .collect(Collectors.joining("; ", "It was ", ".\n")));
    }
    if (!saga.path("reshaped").isEmpty()) {
      text.append("Result columns changed: ").append(join(saga.path("reshaped"))).append('\n');
    }
    return text.append(field(saga, "summary"))
        + (Client.isOnTrial(saga)
            ? "\nRun lockstep approve, or cancel, with the id " + field(saga, "id") + "."
            : "");
  }

  /**
   * Of the nodes that have failed beside the one that aborted the saga. A dry run lists them
   * itself.
   */
  private static String otherErrors(JsonNode saga) {
    JsonNode first = saga.path("error");
    if (!first.isObject() || saga.path("dryRun").asBoolean()) {
      return "";
    }
    Map<String, List<String>> byError = new LinkedHashMap<>();
    for (JsonNode node : saga.path("nodes")) {
      JsonNode error = node.path("error");
      if (error.isObject() && !field(node, "name").equals(field(first, "node"))) {
        byError
            .computeIfAbsent(
                place(error) + ": " + field(error, "message"), same -> new ArrayList<>())
            .add(field(node, "name"));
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

  static String headline(JsonNode saga) {
    int round = saga.path("round").asInt();
    return "Saga "
        + field(saga, "id")
        + ": "
        + field(saga, "state")
        + (saga.path("urgent").asBoolean() ? ", urgent" : "")
        + (saga.has("canary") ? ", canary " + join(saga.path("canary")) : "")
        // A trial has three rounds when all goes well.
        + (round > (saga.has("canary") ? 3 : 1) ? " (round " + round + ")" : "");
  }

  private static String rehearsals(JsonNode saga) {
    StringBuilder text = new StringBuilder();
    for (JsonNode node : saga.path("nodes")) {
      JsonNode run = node.path("rehearsal");
      text.append(
          field(node, "name")
              + ": "
              + field(run, "result")
              + (node.has("tenants")
                  ? " in " + Texts.count(node.path("tenants").asLong(), "tenant")
                  : "")
              + (run.hasNonNull("millis")
                  ? ", " + run.path("millis") + " ms in its transaction"
                  : "")
              + (run.hasNonNull("stagingMillis")
                  ? ", after " + run.path("stagingMillis") + " ms of staging"
                  : "")
              + (run.path("error").hasNonNull("tenant")
                  ? ", in tenant " + field(run.path("error"), "tenant")
                  : "")
              + (run.hasNonNull("error") ? ": " + field(run.path("error"), "message") : "")
              + "\n");
      String locks =
          run.path("locks")
              .valueStream()
              .map(lock -> field(lock, "object") + " (" + field(lock, "mode") + ")")
              .collect(Collectors.joining(", "));
      for (List<String> line :
          List.of(
              List.of("locks", locks),
              List.of("rewrites", join(run.path("rewritten"))),
              List.of("reshapes", join(run.path("reshaped"))))) {
        text.append(line.get(1).isEmpty() ? "" : "  " + line.get(0) + " " + line.get(1) + "\n");
      }
    }
    return text.toString();
  }

  public static String failure(String label, JsonNode failure) {
    if (!failure.isObject()) {
      return "";
    }
    StringBuilder text =
        new StringBuilder(label + where(failure) + ": " + field(failure, "message") + "\n");
    if (failure.hasNonNull("source")) {
      text.append("  ")
          .append(field(failure, "line"))
          .append(" | ")
          .append(field(failure, "source"))
          .append('\n');
    }
    for (List<String> part :
        List.of(
            List.of("Blocked by", "blocker"),
            List.of("Detail", "detail"),
            List.of("Hint", "hint"))) {
      if (failure.hasNonNull(part.get(1))) {
        text.append((part.get(0) + ": " + field(failure, part.get(1))).indent(2));
      }
    }
    return text.toString();
  }

  private static String where(JsonNode failure) {
    return (failure.hasNonNull("node") ? " on node " + field(failure, "node") : "")
        + place(failure);
  }

  private static String place(JsonNode failure) {
    return (failure.hasNonNull("tenant") ? " in tenant " + field(failure, "tenant") : "")
        + (failure.hasNonNull("file") ? " in " + field(failure, "file") : "")
        + (failure.hasNonNull("line") ? " at line " + field(failure, "line") : "")
        + (failure.hasNonNull("sqlstate") ? " (SQLSTATE " + field(failure, "sqlstate") + ")" : "");
  }

  public static String field(JsonNode object, String name) {
    return object.hasNonNull(name) ? object.path(name).asText() : "";
  }

  public static String join(JsonNode texts) {
    StringJoiner joined = new StringJoiner(", ");
    texts.forEach(text -> joined.add(text.asText()));
    return joined.toString();
  }
}
