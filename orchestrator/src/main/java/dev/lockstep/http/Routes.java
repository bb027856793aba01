package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Durations;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Names;
import dev.lockstep.events.Problem;
import dev.lockstep.fleet.Book;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.plan.ScriptRefused;
import dev.lockstep.plan.Submissions;
import dev.lockstep.query.JournalView;
import dev.lockstep.query.Reports;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Submit;
import io.javalin.http.Context;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The routes under {@code /v1/fleets/{fleet}}. */
final class Routes {
  /** Room for the largest script with JSON's escapes. */
  private static final int BODY_BYTES = 4 * Limits.SCRIPT_BYTES;

  private static final int PAGE = 1000;
  private static final Duration LONGEST_WAIT = Duration.ofMinutes(5);
  static final int WAITERS = 200;

  private final Orchestrator orchestrator;
  private final JournalView view;
  private final Semaphore waiters = new Semaphore(WAITERS);

  Routes(Orchestrator orchestrator) {
    this.orchestrator = orchestrator;
    this.view = orchestrator.view();
  }

  ObjectNode submit(Context request) throws IOException, InterruptedException {
    String fleet = fleet(request);
    boolean announcedTooLarge = request.req().getContentLengthLong() > BODY_BYTES;
    byte[] body =
        announcedTooLarge ? new byte[0] : request.bodyInputStream().readNBytes(BODY_BYTES + 1);
    if (announcedTooLarge || body.length > BODY_BYTES) {
      throw new Refused(413, Limits.SCRIPT_TOO_LARGE);
    }
    Submit submit = SubmitBody.read(body);
    try {
      Submissions.plan(submit);
    } catch (ScriptRefused refused) {
      throw new Refused(refused.refusal());
    }
    ask(fleet, submit, submit.getId());
    request
        .status(202)
        .header(
            "Location",
            "/v1/fleets/"
                + fleet
                + "/sagas/"
                + URLEncoder.encode(submit.getId(), UTF_8).replace("+", "%20"));
    return report(fleet, submit.getId());
  }

  ObjectNode cancel(Context request) throws InterruptedException {
    String id = request.pathParam("id");
    ask(fleet(request), new Cancel(id), id);
    request.status(202);
    return report(fleet(request), id);
  }

  /**
   * With {@code wait}, answers once the saga has ended; with {@code since} too, once it has
   * changed.
   */
  ObjectNode saga(Context request) throws InterruptedException {
    String fleet = fleet(request);
    String id = request.pathParam("id");
    Duration wait = duration("wait", requireNonNullElse(request.queryParam("wait"), "0"));
    long since = number(request, "since", Long.MAX_VALUE, Long.MAX_VALUE);
    if (!view.query(fleet, book -> book.saga(id) != null)) {
      view.catchUp(fleet);
    }
    if (!wait.isZero()) {
      if (!waiters.tryAcquire()) {
        throw new Refused(429, "more than " + WAITERS + " requests are waiting; try again shortly");
      }
      try {
        view.await(
            wait.compareTo(LONGEST_WAIT) < 0 ? wait : LONGEST_WAIT,
            () ->
                view.query(
                    fleet,
                    book -> {
                      SagaState saga = find(book, id);
                      return Book.hasEnded(saga) || Reports.revision(book, saga) > since;
                    }));
      } finally {
        waiters.release();
      }
    }
    return report(fleet, id);
  }

  ObjectNode list(Context request) throws InterruptedException {
    String fleet = fleet(request);
    String state = requireNonNullElse(request.queryParam("state"), "");
    Phase phase = state.isEmpty() ? null : constant(Phase.values(), "state", state);
    long offset = number(request, "offset", 0, Long.MAX_VALUE);
    int limit = (int) number(request, "limit", 50, PAGE);
    view.catchUp(fleet);
    return view.list(fleet, phase, offset, limit);
  }

  ObjectNode nodes(Context request) throws InterruptedException {
    view.catchUp(fleet(request));
    return view.query(fleet(request), Reports::nodes);
  }

  private void ask(String fleet, Object request, String id) throws InterruptedException {
    try {
      for (Object fact : orchestrator.request(fleet, request).getFacts()) {
        if (fact instanceof Refusal refusal) {
          throw new Refused(refusal);
        }
      }
    } catch (TimeoutException | EventLog.Unavailable e) {
      throw new Refused(
          503,
          "the log has not answered in time, and the request may still take effect; ask about "
              + id);
    }
  }

  private ObjectNode report(String fleet, String id) {
    return view.query(fleet, book -> Reports.saga(book, find(book, id)));
  }

  private static SagaState find(Book book, String id) {
    SagaState saga = book.saga(id);
    if (saga == null) {
      throw new Refused(404, "fleet " + book.name() + " has no saga " + id);
    }
    return saga;
  }

  private static String fleet(Context request) {
    try {
      return Names.require("fleet", request.pathParam("fleet"));
    } catch (Problem e) {
      throw new Refused(400, requireNonNull(e.getMessage()));
    }
  }

  private static long number(Context request, String name, long absent, long most) {
    String text = requireNonNullElse(request.queryParam(name), "");
    if (text.isEmpty()) {
      return absent;
    }
    if (!text.matches("\\d{1,18}") || Long.parseLong(text) > most) {
      throw new Refused(
          400,
          name + " must be a whole number from 0" + (most == Long.MAX_VALUE ? "" : " to " + most));
    }
    return Long.parseLong(text);
  }

  static Duration duration(String name, String text) {
    try {
      return Durations.parse(text);
    } catch (Problem e) {
      throw new Refused(400, name + ": " + e.getMessage());
    }
  }

  static <E extends Enum<E>> E constant(E[] constants, String name, String word) {
    return Stream.of(constants)
        .filter(constant -> Reports.word(constant).equalsIgnoreCase(word))
        .findFirst()
        .orElseThrow(
            () ->
                new Refused(
                    400,
                    name
                        + " must be one of "
                        + Stream.of(constants)
                            .map(Reports::word)
                            .collect(Collectors.joining(", "))));
  }
}
