package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.query.Reports;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Stop;
import java.net.URLEncoder;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One fleet's API. Whatever goes wrong is thrown as a {@link Stop} with its exit code. */
public final class Client {

  private static final Duration POLL = Duration.ofSeconds(20);
  private static final Duration PROGRESS_POLL = Duration.ofSeconds(1);

  /** A wait outlives a restart of the server, but not its absence. */
  private static final Duration OUTAGE = Duration.ofSeconds(30);

  private final Transport transport;

  public Client(Transport transport) {
    this.transport = transport;
  }

  public static boolean hasEnded(JsonNode saga) {
    return Set.of("committed", "aborted", "rehearsed").contains(saga.path("state").asText());
  }

  public static boolean isOnTrial(JsonNode saga) {
    return saga.path("state").asText().equals("trial");
  }

  /**
   * The id is the client's, so that a submit that gets no answer can be asked about, or safely
   * repeated.
   */
  public JsonNode submit(String id, ObjectNode body) {
    return about(id, () -> call("/sagas", body.put("id", id)));
  }

  public JsonNode status(String id) {
    return about(id, () -> call(path(id), null));
  }

  public JsonNode cancel(String id) {
    return about(id, () -> call(path(id) + "/cancel", Reports.object()));
  }

  public JsonNode approve(String id, @Nullable String ifState) {
    String query = ifState == null ? "" : "?ifState=" + encode(ifState);
    return about(id, () -> call(path(id) + "/approve" + query, Reports.object()));
  }

  public JsonNode get(String path) {
    return call(path, null);
  }

  public JsonNode post(String path, JsonNode body) {
    return call(path, body);
  }

  public JsonNode delete(String path) {
    return transport.call("DELETE", path, null);
  }

  /** Gets, and tries again for a while if a server that has answered before does not. */
  public JsonNode poll(String path) throws InterruptedException {
    Instant giveUp = null;
    while (true) {
      try {
        return get(path);
      } catch (Stop stop) {
        giveUp = giveUp == null ? Instant.now().plus(POLL).plus(OUTAGE) : giveUp;
        if (stop.exit() != Exit.NO_ANSWER
            || !transport.mayComeBack()
            || Instant.now().isAfter(giveUp)) {
          throw stop;
        }
        Thread.sleep(250);
      }
    }
  }

  /** Returns the saga once it has ended or the time is up, and shows each state on the way. */
  public JsonNode follow(String id, @Nullable Duration timeout, Consumer<JsonNode> progress)
      throws InterruptedException {
    return follow(id, timeout, saga -> false, progress);
  }

  /** The same, but also returns once it has come {@code farEnough}. */
  public JsonNode follow(
      String id,
      @Nullable Duration timeout,
      Predicate<JsonNode> farEnough,
      Consumer<JsonNode> progress)
      throws InterruptedException {
    Instant deadline = timeout == null ? Instant.MAX : Instant.now().plus(timeout);
    Instant heard = Instant.now();
    JsonNode saga = null;
    while (saga == null
        || (!hasEnded(saga) && !farEnough.test(saga) && Instant.now().isBefore(deadline))) {
      // The progress of a copy or a build is in no revision.
      Duration poll =
          saga != null && saga.path("state").asText().matches("staging|committing")
              ? PROGRESS_POLL
              : POLL;
      Duration wait =
          Instant.now().plus(poll).isBefore(deadline)
              ? poll
              : Duration.between(Instant.now(), deadline);
      String query =
          saga == null
              ? ""
              : "?wait="
                  + Math.max(1, wait.toMillis())
                  + "ms&since="
                  + saga.path("revision").asLong();
      try {
        saga = about(id, () -> call(path(id) + query, null));
        heard = Instant.now();
        progress.accept(saga);
      } catch (Stop stop) {
        if (stop.exit() != Exit.NO_ANSWER
            || !transport.mayComeBack()
            || Instant.now().isAfter(heard.plus(POLL).plus(OUTAGE))
            || Instant.now().isAfter(deadline)) {
          throw stop;
        }
        Thread.sleep(250);
      }
    }
    return saga;
  }

  private static JsonNode about(String id, Supplier<JsonNode> request) {
    try {
      return request.get();
    } catch (Stop stop) {
      if (stop.exit() != Exit.NO_ANSWER) {
        throw stop;
      }
      throw new Stop(Exit.NO_ANSWER, stop.getMessage() + "; the id to ask about is " + id, null)
          .with(Reports.object().put("id", id));
    }
  }

  private JsonNode call(String path, @Nullable JsonNode body) {
    return transport.call(body == null ? "GET" : "POST", path, body);
  }

  public static String path(String id) {
    return "/sagas/" + encode(id);
  }

  public static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }
}
