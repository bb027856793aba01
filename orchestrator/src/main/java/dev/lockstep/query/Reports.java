package dev.lockstep.query;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.fleet.Book;
import dev.lockstep.fleet.Debts;
import dev.lockstep.fleet.Setbacks;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.SagaState;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The JSON documents of the API. The command line renders these same documents as text. */
public final class Reports {
  private Reports() {}

  /** How an enum's constant is spelled for users. */
  public static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  public static ObjectNode object() {
    return JsonNodeFactory.instance.objectNode();
  }

  public static ObjectNode refusal(String message, @Nullable Integer line) {
    ObjectNode report = object();
    report.putObject("error").put("message", message).put("line", line);
    return report;
  }

  /**
   * The last step of a chain speaks for all of it, and shows the nodes of the step that it has
   * reached.
   */
  public static ObjectNode saga(Book book, SagaState saga) {
    List<SagaState> chain = chain(book, saga);
    SagaState reached =
        chain.stream().filter(step -> step.getPhase() != Phase.COMMITTED).findFirst().orElse(saga);
    ObjectNode report =
        object()
            .put("id", saga.getOutline().getId())
            .put("fleet", book.name())
            .put("state", word(saga.getPhase()))
            .put("version", version(saga));
    ArrayNode nodes = report.putArray("nodes");
    reached.getParts().forEach(part -> nodes.add(part(book, reached, part)));
    boolean stuck = reached.getPhase() == Phase.COMMITTING && reached.getSetback() != null;
    Failure error =
        stuck
            ? reached.getSetback()
            : reached.getError() != null ? reached.getError() : saga.getError();
    report.set("error", failure(error));
    ArrayNode warnings = report.putArray("warnings");
    chain.stream().flatMap(step -> warnings(book, step)).distinct().forEach(warnings::add);
    ArrayNode reshaped = report.putArray("reshaped");
    chain.stream()
        .filter(step -> version(step) != null || step.getPhase() == Phase.REHEARSED)
        .flatMap(step -> step.getReshaped().stream())
        .distinct()
        .sorted()
        .forEach(reshaped::add);
    report.put("summary", Summaries.of(book, chain, reached));
    report.put("round", reached.getRound() == null ? 0 : reached.getRound().getNumber());
    boolean undecided =
        reached.getPhase() == Phase.STAGING || reached.getPhase() == Phase.PREPARING;
    report.set("lastFailure", failure(undecided ? reached.getSetback() : null));
    if (chain.size() > 1) {
      ArrayNode steps = report.putArray("steps");
      chain.forEach(
          step ->
              steps
                  .addObject()
                  .put("id", step.getOutline().getId())
                  .put("state", word(step.getPhase()))
                  .put("version", version(step)));
    }
    return report
        .put(
            "sender",
            saga.getOutline().getSender().isEmpty() ? null : saga.getOutline().getSender())
        .put(
            "cancelled",
            Setbacks.wasCancelled(reached)
                || (reached.getError() == null && Setbacks.wasCancelled(saga)))
        .put("recovered", Book.isRecovered(saga))
        .put(
            "awaitsApproval",
            chain.stream()
                .anyMatch(
                    step ->
                        step.getOutline().getOptions().getHold()
                            && !step.getApproved()
                            && Book.isUndecided(step)))
        .put("dryRun", saga.getOutline().getOptions().getDryRun())
        .put("at", time(saga.getOutline().getAt()))
        .put("submittedAt", time(saga.getSubmittedAt()))
        .put("startedAt", time(saga.getStartedAt()))
        .put("endedAt", time(saga.getEndedAt()))
        .put("revision", revision(book, saga));
  }

  public static long revision(Book book, SagaState saga) {
    return chain(book, saga).stream().mapToLong(SagaState::getRevision).sum();
  }

  static ObjectNode list(Book book, List<Long> page, long count) {
    ObjectNode report = object();
    ArrayNode sagas = report.putArray("sagas");
    page.forEach(number -> sagas.add(saga(book, book.saga(number.longValue()))));
    return report.put("count", count);
  }

  private static List<SagaState> chain(Book book, SagaState saga) {
    return Book.chain(saga).stream().map(step -> book.saga(step.longValue())).toList();
  }

  static @Nullable Long version(SagaState saga) {
    return Book.isCommitted(saga) ? saga.getVersion() : null;
  }

  private static ObjectNode part(Book book, SagaState saga, Part part) {
    String state = word(part.getProgress());
    if (Book.hasEnded(saga) && !Book.isCommitted(saga) && Book.takesPart(part)) {
      state = debt(book, saga, part) == null ? "clean" : "owing";
    }
    CommitMode mode = part.getMode();
    String why = part.getWhy();
    if (mode == CommitMode.AUTO) {
      // It has not voted, so this is what its server allows.
      Announced announced = requireNonNull(book.node(part.getNode())).getAnnounced();
      mode =
          announced == null
              ? mode
              : announced.getTwoPhase() ? CommitMode.TWO_PHASE : CommitMode.LEASED;
    }
    ObjectNode report =
        object()
            .put("name", part.getNode())
            .put("state", state)
            .put("commit", word(mode))
            .put("why", why)
            .put("bystander", part.getBystander());
    return saga.getOutline().getOptions().getDryRun()
        ? report.set("rehearsal", rehearsal(saga, part))
        : report;
  }

  private static ObjectNode rehearsal(SagaState saga, Part part) {
    Rehearsed rehearsed = part.getRehearsal();
    Failure error =
        saga.getError() != null && part.getNode().equals(saga.getError().getNode())
            ? saga.getError()
            : rehearsed == null ? null : rehearsed.getFailure();
    ObjectNode report =
        object()
            .put("result", error != null ? "failed" : rehearsed != null ? "passed" : "not run")
            .put(
                "stagingMillis", part.getStaged() ? part.getStagedAt() - saga.getStartedAt() : null)
            .put("millis", rehearsed == null ? null : rehearsed.getMillis());
    ArrayNode locks = report.putArray("locks");
    ArrayNode rewritten = report.putArray("rewritten");
    ArrayNode reshaped = report.putArray("reshaped");
    if (rehearsed != null) {
      rehearsed
          .getLocks()
          .forEach(
              lock ->
                  locks.addObject().put("object", lock.getObject()).put("mode", lock.getMode()));
      rehearsed.getRewritten().forEach(rewritten::add);
      rehearsed.getReshaped().forEach(reshaped::add);
    }
    return report.set("error", failure(error));
  }

  static @Nullable Debt debt(Book book, SagaState saga, Part part) {
    return Debts.of(requireNonNull(book.node(part.getNode())), saga.getOutline().getNumber());
  }

  /** A warning about owed cleanup is not stored, so that it goes away once the cleanup is done. */
  private static Stream<String> warnings(Book book, SagaState saga) {
    List<String> warnings = new ArrayList<>(saga.getWarnings());
    for (Part part : saga.getParts()) {
      Debt debt = debt(book, saga, part);
      Failure failure = debt == null ? null : debt.getFailure();
      if (debt != null && (failure != null || Book.hasEnded(saga))) {
        warnings.add(
            "node "
                + part.getNode()
                + " still owes its cleanup, which "
                + (failure != null
                    ? "failed and is retried: " + failure.getMessage()
                    : "is done as soon as it can be"));
      }
    }
    return warnings.stream();
  }

  static JsonNode failure(@Nullable Failure failure) {
    if (failure == null) {
      return JsonNodeFactory.instance.nullNode();
    }
    return object()
        .put("node", failure.getNode())
        .put("line", failure.getLine())
        .put("sqlstate", failure.getSqlstate())
        .put("message", failure.getMessage())
        .put("source", failure.getSource())
        .put("detail", failure.getDetail())
        .put("hint", failure.getHint())
        .put("blocker", failure.getBlocker());
  }

  static @Nullable String time(long millis) {
    return millis == 0 ? null : Instant.ofEpochMilli(millis).toString();
  }
}
