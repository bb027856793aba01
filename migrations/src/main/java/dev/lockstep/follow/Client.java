package dev.lockstep.follow;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.SagaReport;
import dev.lockstep.document.TenantRequestReport;
import dev.lockstep.log.Threads;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import dev.lockstep.request.Approval;
import dev.lockstep.request.FleetApi;
import dev.lockstep.request.SubmitRequest;
import dev.lockstep.submission.SubmitOptions;
import java.time.Duration;
import java.time.Instant;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What commands do with a fleet's API beyond one request: wait for a saga, and outlast a server's
 * restart.
 */
public record Client(FleetApi api, BooleanSupplier mayComeBack) {
  private static final Duration POLL = Duration.ofSeconds(20);
  private static final Duration PROGRESS_POLL = Duration.ofSeconds(1);

  /** A wait outlives a restart of the server, but not its absence. */
  private static final Duration OUTAGE = Duration.ofSeconds(30);

  /** The name that the journal is given for whoever runs the command. */
  public static String sender() {
    return requireNonNullElse(System.getenv("LOCKSTEP_SENDER"), System.getProperty("user.name"))
        .replaceAll("[^ -~]", "?");
  }

  public static Instant deadline(@Nullable Duration timeout) {
    return timeout == null ? Instant.MAX : Instant.now().plus(timeout);
  }

  /** How long one request may wait. */
  public static Duration pollUntil(Instant deadline) {
    return shorter(POLL, deadline);
  }

  /**
   * The id is the client's, so that a submit that gets no answer can be asked about, or safely
   * repeated.
   */
  public SagaReport submit(String id, String sql, SubmitOptions options) {
    return about(id, () -> api.submit(new SubmitRequest(id, sql, options)));
  }

  public SagaReport status(String id) {
    return about(id, () -> api.saga(id, Duration.ZERO, FleetApi.TO_THE_END));
  }

  public SagaReport cancel(String id) {
    return about(id, () -> api.cancel(id));
  }

  public SagaReport approve(String id, Approval approval) {
    return about(id, () -> api.approve(id, approval));
  }

  /** Asks again for a while if a server that has answered before does not. */
  public <T> T poll(Function<FleetApi, T> question) {
    return poll(Instant.MAX, question);
  }

  private <T> T poll(Instant deadline, Function<FleetApi, T> question) {
    Instant giveUp = Instant.now().plus(POLL).plus(OUTAGE);
    while (true) {
      try {
        return question.apply(api);
      } catch (Stop stop) {
        if (stop.exit() != Exit.NO_ANSWER
            || !mayComeBack.getAsBoolean()
            || Instant.now().isAfter(giveUp)
            || Instant.now().isAfter(deadline)) {
          throw stop;
        }
        Threads.sleep(Duration.ofMillis(250));
      }
    }
  }

  /** Returns the saga once it has ended or the time is up, and shows each state on the way. */
  public SagaReport follow(String id, @Nullable Duration timeout, Consumer<SagaReport> progress) {
    return follow(id, timeout, saga -> false, progress);
  }

  /** The same, but also returns once it has come {@code farEnough}. */
  public SagaReport follow(
      String id,
      @Nullable Duration timeout,
      Predicate<SagaReport> farEnough,
      Consumer<SagaReport> progress) {
    Instant deadline = deadline(timeout);
    SagaReport saga = poll(deadline, same -> status(id));
    for (progress.accept(saga);
        !saga.hasEnded() && !farEnough.test(saga) && Instant.now().isBefore(deadline);
        progress.accept(saga)) {
      // The progress of a copy or a build is in no revision.
      Duration poll = saga.isAtWork() ? PROGRESS_POLL : POLL;
      long since = saga.revision();
      saga = about(id, () -> poll(deadline, same -> api.saga(id, shorter(poll, deadline), since)));
    }
    return saga;
  }

  /** Returns a request about a tenant once it has ended, or the time is up. */
  public TenantRequestReport follow(TenantRequestReport accepted, @Nullable Duration timeout) {
    Instant deadline = deadline(timeout);
    TenantRequestReport request = accepted;
    while (request.state() == TenantRequestReport.State.WAITING
        && Instant.now().isBefore(deadline)) {
      request = poll(same -> api.tenantRequest(accepted.request(), pollUntil(deadline)));
    }
    return request;
  }

  private static Duration shorter(Duration poll, Instant deadline) {
    return Instant.now().plus(poll).isBefore(deadline)
        ? poll
        : Duration.between(Instant.now(), deadline).plusMillis(1);
  }

  private static SagaReport about(String id, Supplier<SagaReport> request) {
    try {
      return request.get();
    } catch (Stop stop) {
      throw stop.exit() != Exit.NO_ANSWER
          ? stop
          : new Stop(Exit.NO_ANSWER, stop.getMessage() + "; the id to ask about is " + id, null)
              .with(document -> document.withId(id));
    }
  }
}
