package dev.lockstep.http;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Durations;
import dev.lockstep.events.EventLog;
import dev.lockstep.input.Heap;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.query.JournalView;
import dev.lockstep.query.Reports;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Submit;
import dev.lockstep.input.Refused;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.submission.RecordRoom;
import dev.lockstep.submission.Submissions;
import io.javalin.http.Context;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * One request under {@code /v1}: its parameters, and its ways to the log. What is wrong is thrown
 * as {@link Denied}.
 */
record Call(Backend backend, Context http) {
  static final int PAGE = 1000;
  private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);

  JournalView view() {
    return backend.orchestrator().view();
  }

  User caller() {
    return Guard.userOf(http);
  }

  /** Refuses at the door what the stream would. */
  Planned plan(Submit submit) {
    if (query(fleet -> fleet.exists() && fleet.needsSecondApprover())
        && !submit.getOptions().getDryRun()) {
      Stream.of(submit.getSql(), submit.getUndo())
          .filter(Objects::nonNull)
          .forEach(Call::requireReadable);
    }
    return valid(
        () ->
            RecordRoom.require(
                Submissions.plan(submit), backend.orchestrator().log().recordBytes()));
  }

  String fleet() {
    return valid(() -> Names.require("fleet", http.pathParam("fleet")));
  }

  /** The fleet, once everything that was journalled for it before this request has been read. */
  String currentFleet() throws InterruptedException {
    view().catchUp(fleet());
    return fleet();
  }

  <T> T query(Function<FleetView, T> query) {
    return view().query(fleet(), query);
  }

  /** An approver sees a script only with its passwords masked, and the mask can take too much. */
  private static void requireReadable(String script) {
    Secrets.lineOfMaskedCode(script)
        .ifPresent(
            line -> {
              throw new Denied(
                  new Refusal(
                      Objection.INVALID,
                      "what follows the word password here would be hidden from the approver; give a password as :'secret.NAME', and reword anything else",
                      line,
                      List.of()));
            });
  }

  /** Appends a request to the log, and returns its journal entry unless that refuses it. */
  Entry ask(Object request, String subject) throws InterruptedException {
    return askAll(List.of(request), subject).get(0);
  }

  List<Entry> askAll(List<?> requests, String subject) throws InterruptedException {
    try {
      List<Entry> entries =
          backend.orchestrator().requestAll(fleet(), requests, sender(), caller().name());
      for (Entry entry : entries) {
        for (Refusal refusal : Facts.of(entry, Refusal.class)) {
          // A line alone would not say which of several files it is in.
          throw new Denied(
              refusal.getLine() != null
                      && entry.getInput() instanceof Planned planned
                      && planned.getSubmit().getMigrating() != null
                  ? Refusal.newBuilder(refusal)
                      .setMessage(planned.getSubmit().getId() + ": " + refusal.getMessage())
                      .build()
                  : refusal);
        }
      }
      return entries;
    } catch (TimeoutException | EventLog.Unavailable e) {
      throw new Denied(
          503,
          "the log has not answered in time, and the request may still take effect; ask about "
              + subject);
    }
  }

  /** Waits for the condition, as long as the parameter {@code wait} says. */
  void await(Predicate<FleetView> condition) throws InterruptedException {
    Duration wait = duration("wait", parameter("wait").orElse("0"));
    if (wait.isZero()) {
      return;
    }
    if (!backend.waiters().tryAcquire()) {
      throw new Denied(
          429, "more than " + Backend.WAITERS + " requests are waiting; try again shortly");
    }
    try {
      view()
          .await(
              wait.compareTo(LONGEST_WAIT) < 0 ? wait : LONGEST_WAIT, () -> query(condition::test));
    } finally {
      backend.waiters().release();
    }
  }

  /**
   * Unless the token has a name, the name is the client's own claim; the address is what the server
   * sees.
   */
  private String sender() {
    String claimed =
        requireNonNullElse(http.header("Lockstep-Sender"), "").replaceAll("[^ -~]", "?").strip();
    String name = caller().name().isEmpty() ? claimed : caller().name();
    return (name.isEmpty() ? "" : Texts.clip(name, 100) + " from ") + http.ip();
  }

  Optional<String> parameter(String name) {
    return Optional.ofNullable(http.queryParam(name)).filter(text -> !text.isEmpty());
  }

  boolean flag(String name) {
    return parameter(name).filter("true"::equals).isPresent();
  }

  long number(String name, long absent, long most) {
    String text = parameter(name).orElse(null);
    if (text == null) {
      return absent;
    }
    if (!text.matches("\\d{1,18}") || Long.parseLong(text) > most) {
      throw new Denied(
          400,
          name + " must be a whole number from 0" + (most == Long.MAX_VALUE ? "" : " to " + most));
    }
    return Long.parseLong(text);
  }

  Body body(int limit, String tooLarge) throws IOException {
    Optional<String> unaffordable = Heap.objection(http.req().getContentLengthLong(), 0);
    if (unaffordable.isPresent() && http.req().getContentLengthLong() <= limit) {
      // A client that is still sending would not hear the answer.
      http.bodyInputStream().transferTo(OutputStream.nullOutputStream());
      throw new Denied(413, unaffordable.get());
    }
    boolean announcedTooLarge = http.req().getContentLengthLong() > limit;
    byte[] bytes = announcedTooLarge ? new byte[0] : http.bodyInputStream().readNBytes(limit + 1);
    if (announcedTooLarge || bytes.length > limit) {
      throw new Denied(413, tooLarge);
    }
    return Body.parse(bytes);
  }

  /** Returns the script, if there is the memory to plan and run it. */
  static String affordable(String script) {
    Heap.objection(script)
        .ifPresent(
            why -> {
              throw new Denied(413, why);
            });
    return script;
  }

  /** Takes a {@link Problem} for the sender's fault. */
  static <T> T valid(Supplier<T> reading) {
    try {
      return reading.get();
    } catch (Refused refused) {
      throw new Denied(refused.refusal());
    } catch (Problem e) {
      throw new Denied(400, requireNonNull(e.getMessage()));
    }
  }

  static Duration duration(String name, String text) {
    try {
      return Durations.parse(text);
    } catch (Problem e) {
      throw new Denied(400, name + ": " + e.getMessage());
    }
  }

  static <E extends Enum<E>> E constant(E[] constants, String name, String word) {
    return Stream.of(constants)
        .filter(constant -> Reports.word(constant).equalsIgnoreCase(word))
        .findFirst()
        .orElseThrow(
            () ->
                new Denied(
                    400,
                    name
                        + " must be one of "
                        + Stream.of(constants)
                            .map(Reports::word)
                            .collect(Collectors.joining(", "))));
  }
}
