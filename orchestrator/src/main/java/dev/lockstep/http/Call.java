package dev.lockstep.http;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.engine.Engine;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Heap;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Threads;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.request.DirectApi;
import dev.lockstep.schemas.Objection;
import io.javalin.http.Context;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One request under {@code /v1}: its parameters, and the bounds on what it may use. */
record Call(Backend backend, Context http) {
  /** Room for the largest script with JSON's escapes. */
  static final int BODY_BYTES = 4 * Limits.SCRIPT_BYTES;

  private static final int PAGE = 1000;
  private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);
  private static final Duration TURN = Duration.ofSeconds(10);

  Orchestrator orchestrator() {
    return backend.orchestrator();
  }

  User caller() {
    return Guard.userOf(http);
  }

  String fleet() {
    return Refused.unlessValid(() -> Names.require("fleet", http.pathParam("fleet")));
  }

  String id() {
    return http.pathParam("id");
  }

  String node() {
    return http.pathParam("node");
  }

  /**
   * Unless the token has a name, the sender's name is the client's own claim; the address is what
   * the server sees.
   */
  DirectApi api() {
    String claimed =
        requireNonNullElse(http.header("Lockstep-Sender"), "").replaceAll("[^ -~]", "?").strip();
    String name = caller().name().isEmpty() ? claimed : caller().name();
    return new DirectApi(
        orchestrator().engine(fleet()),
        backend.hosts(),
        this::inTurn,
        new Engine.Sender(
            (name.isEmpty() ? "" : Texts.clip(name, 100) + " from ") + http.ip(), caller().name()));
  }

  /** Gives the answer as much time as the parameter {@code wait} says. */
  <T> T waiting(Function<Duration, T> answer) {
    Duration wait = Durations.parse("wait", requireNonNullElse(text("wait"), "0"));
    return wait.isZero()
        ? answer.apply(wait)
        : holding(
            backend.waiters(),
            Duration.ZERO,
            "more than " + Backend.WAITERS + " requests are waiting",
            () -> answer.apply(wait.compareTo(LONGEST_WAIT) < 0 ? wait : LONGEST_WAIT));
  }

  /** For an answer that holds much in memory, such as the schemas of several nodes. */
  <T> T inTurn(Supplier<T> answer) {
    return holding(backend.probing(), TURN, "other checks of the nodes are running", answer);
  }

  private static <T> T holding(
      Semaphore permits, Duration patience, String otherwise, Supplier<T> answer) {
    try {
      if (!permits.tryAcquire(patience.toMillis(), TimeUnit.MILLISECONDS)) {
        throw new Refused(Objection.BUSY, otherwise + "; try again shortly");
      }
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    }
    try {
      return answer.get();
    } finally {
      permits.release();
    }
  }

  @Nullable String text(String name) {
    return Optional.ofNullable(http.queryParam(name)).filter(text -> !text.isEmpty()).orElse(null);
  }

  boolean flag(String name) {
    return "true".equals(text(name));
  }

  <E extends Enum<E>> @Nullable E state(E[] states) {
    String word = text("state");
    return word == null ? null : Texts.constant(List.of(states), "state", word);
  }

  int limit(int absent) {
    return (int) number("limit", absent, PAGE);
  }

  long number(String name, long absent) {
    return number(name, absent, Long.MAX_VALUE);
  }

  long number(String name, long absent, long most) {
    String text = text(name);
    if (text != null && (!text.matches("\\d{1,18}") || Long.parseLong(text) > most)) {
      throw Refused.invalid(
          name + " must be a whole number from 0" + (most == Long.MAX_VALUE ? "" : " to " + most));
    }
    return text == null ? absent : Long.parseLong(text);
  }

  <T> T body(Class<T> type) throws IOException {
    return body(type, Limits.SMALL_RECORD_BYTES / 4, "the body is larger than 256 KiB");
  }

  <T> T scripts(Class<T> type, String tooLarge) throws IOException {
    return body(type, BODY_BYTES, tooLarge);
  }

  private <T> T body(Class<T> type, int limit, String tooLarge) throws IOException {
    long announced = http.req().getContentLengthLong();
    Optional<String> unaffordable = Heap.objection(announced, 0);
    if (unaffordable.isPresent() && announced <= limit) {
      // A client that is still sending would not hear the answer.
      http.bodyInputStream().transferTo(OutputStream.nullOutputStream());
      throw new Refused(Objection.TOO_LARGE, unaffordable.get());
    }
    byte[] bytes = announced > limit ? new byte[0] : http.bodyInputStream().readNBytes(limit + 1);
    if (announced > limit || bytes.length > limit) {
      throw new Refused(Objection.TOO_LARGE, tooLarge);
    }
    return Body.bind(bytes, type);
  }
}
