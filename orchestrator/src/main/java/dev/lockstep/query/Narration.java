package dev.lockstep.query;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Failures;
import dev.lockstep.fleet.Book;
import dev.lockstep.fleet.Seats;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.RivalsNoted;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import java.time.Duration;
import org.slf4j.Logger;

/** The server's log lines: what an operator would want to have seen of recent entries. */
final class Narration {
  private static final long RECENT = Duration.ofMinutes(1).toMillis();

  private Narration() {}

  private static void about(
      org.slf4j.spi.LoggingEventBuilder line, Book book, SagaState saga, String news) {
    String id = saga.getOutline().getId();
    line.addKeyValue("fleet", book.name())
        .addKeyValue("saga", id)
        .log("fleet {}: saga {} {}", book.name(), id, news);
  }

  static void log(Logger log, Book book, Entry entry) {
    if (System.currentTimeMillis() - entry.getTime() > RECENT) {
      return;
    }
    for (Object fact : entry.getFacts()) {
      if (fact instanceof SagaEnded ended) {
        SagaState saga = book.saga(ended.getSaga());
        Failure error = saga.getError();
        about(
            log.atInfo(),
            book,
            saga,
            ended.getPhase() == Phase.REHEARSED
                ? "rehearsed"
                : error == null
                    ? "committed as version " + saga.getVersion()
                    : "aborted: " + Failures.describe(error));
      } else if (fact instanceof SagaAccepted accepted
          && accepted.getOutline().getMigrating() == null) {
        about(
            log.atInfo(),
            book,
            book.saga(accepted.getOutline().getNumber()),
            "accepted" + (entry.getSender().isEmpty() ? "" : ", sent by " + entry.getSender()));
      } else if (fact instanceof SetbackSuffered setback
          && book.saga(setback.getSaga()).getPhase() != Phase.COMPENSATING
          && !Book.hasEnded(book.saga(setback.getSaga()))) {
        about(
            log.atWarn(),
            book,
            book.saga(setback.getSaga()),
            "is held up: " + Failures.describe(setback.getFailure()));
      } else if (fact instanceof NodeLost lost
          && requireNonNull(book.node(lost.getNode())).getStanding() != Standing.REMOVED) {
        log.warn("fleet {}: node {} is down: {}", book.name(), lost.getNode(), lost.getReason());
      } else if (fact instanceof NodeMoved moved) {
        log.warn("fleet {}: node {} {}", book.name(), moved.getNode(), Seats.describe(moved));
      } else if (fact instanceof RivalsNoted noted
          && noted.getRivals().stream().anyMatch(rival -> rival.getEpoch() == entry.getOffset())) {
        log.warn(
            "fleet {}: node {}: {}",
            book.name(),
            noted.getNode(),
            NodeReports.rivalry(requireNonNull(book.node(noted.getNode()))));
      } else if (fact instanceof SagaRecovered recovered && recovered.getVersion() > 0) {
        about(
            log.atInfo(),
            book,
            book.saga(recovered.getOutline().getNumber()),
            "recovered from a ledger, as version " + recovered.getVersion());
      } else if (fact instanceof StandingChanged changed && changed.getReason() != null) {
        log.warn(
            "fleet {}: node {} is diverged: {}",
            book.name(),
            changed.getNode(),
            changed.getReason());
      } else if (fact instanceof StandingChanged changed
          && (changed.getStanding() != Standing.MEMBER || book.fleet().getVersion() > 0)) {
        log.info(
            "fleet {}: node {} is {}",
            book.name(),
            changed.getNode(),
            NodeReports.word(changed.getStanding()));
      } else if (fact instanceof JoinNoted noted
          && noted.getJoin().getAttempts() == 1
          && noted.getJoin().getCall() == Book.NONE
          && noted.getJoin().getFailure() != null) {
        log.warn(
            "fleet {}: cannot join yet: {}",
            book.name(),
            Failures.describe(requireNonNull(noted.getJoin().getFailure())));
      }
    }
  }
}
