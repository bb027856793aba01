package dev.lockstep.query;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Texts;
import dev.lockstep.membership.Seats;
import dev.lockstep.reason.Failures;
import dev.lockstep.report.NodeReports;
import dev.lockstep.report.NodeTrouble;
import dev.lockstep.report.TrialReports;
import dev.lockstep.schemas.CancellerNoted;
import dev.lockstep.schemas.ConsentGiven;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.RivalsNoted;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantRequestEnded;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.state.SagaView;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;

/** The server's log lines: what an operator would want to have seen of recent entries. */
final class ServerLog {
  private static final long RECENT = Duration.ofMinutes(1).toMillis();

  private ServerLog() {}

  private static void about(
      org.slf4j.spi.LoggingEventBuilder line, FleetView fleet, SagaView saga, String news) {
    String id = saga.outline().getId();
    line.addKeyValue("fleet", fleet.name())
        .addKeyValue("saga", id)
        .log("fleet {}: saga {} {}", fleet.name(), id, news);
  }

  static void log(Logger log, FleetView fleet, Entry entry) {
    if (System.currentTimeMillis() - entry.getTime() > RECENT) {
      return;
    }
    for (Object fact : entry.getFacts()) {
      if (fact instanceof SagaEnded ended) {
        SagaView saga = fleet.saga(ended.getSaga());
        Failure error = saga.error();
        about(
            log.atInfo(),
            fleet,
            saga,
            ended.getPhase() == Phase.REHEARSED
                ? "rehearsed"
                : error == null
                    ? "committed as version " + saga.version()
                    : "aborted: " + Failures.describe(error));
      } else if (fact instanceof SagaAccepted accepted
          && accepted.getOutline().getMigrating() == null) {
        about(
            log.atInfo(),
            fleet,
            fleet.saga(accepted.getOutline().getNumber()),
            "accepted" + (entry.getSender().isEmpty() ? "" : ", sent by " + entry.getSender()));
      } else if (fact instanceof SagaApproved approved && !approved.getBy().isEmpty()) {
        about(
            log.atInfo(), fleet, fleet.saga(approved.getSaga()), "approved by " + approved.getBy());
      } else if (fact instanceof ConsentGiven consent) {
        about(
            log.atInfo(),
            fleet,
            fleet.saga(consent.getSaga()),
            "may begin, on the word of " + consent.getBy());
      } else if (fact instanceof CancellerNoted noted) {
        about(
            log.atInfo(),
            fleet,
            fleet.saga(noted.getSaga()),
            "is to be cancelled, on the word of " + noted.getBy());
      } else if (fact instanceof SetbackSuffered setback
          && fleet.saga(setback.getSaga()).phase() != Phase.COMPENSATING
          && !fleet.saga(setback.getSaga()).hasEnded()) {
        about(
            log.atWarn(),
            fleet,
            fleet.saga(setback.getSaga()),
            "is held up: " + Failures.describe(setback.getFailure()));
      } else if (fact instanceof TrialBegan began) {
        SagaView saga = fleet.saga(began.getSaga());
        about(log.atInfo(), fleet, saga, "is on trial on " + TrialReports.targets(saga));
      } else if (fact instanceof NodeLost lost
          && requireNonNull(fleet.node(lost.getNode())).standing() != Standing.REMOVED) {
        log.warn("fleet {}: node {} is down: {}", fleet.name(), lost.getNode(), lost.getReason());
      } else if (fact instanceof TenantRequestEnded ended && ended.getFailure() != null) {
        log.warn(
            "fleet {}: a request about tenants has failed: {}",
            fleet.name(),
            Failures.describe(ended.getFailure()));
      } else if (fact instanceof TenantRequestEnded ended
          && !ended.getRequest().getName().isEmpty()) {
        log.info(
            "fleet {}: tenant {} of node {} is {}",
            fleet.name(),
            ended.getRequest().getName(),
            ended.getRequest().getNode(),
            ended.getRequest().getAction() == TenantAction.REMOVE ? "removed" : "active");
      } else if (fact instanceof NodeMoved moved) {
        log.warn("fleet {}: node {} {}", fleet.name(), moved.getNode(), Seats.describe(moved));
      } else if (fact instanceof RivalsNoted noted
          && noted.getRivals().stream().anyMatch(rival -> rival.getEpoch() == entry.getOffset())) {
        log.warn(
            "fleet {}: node {}: {}",
            fleet.name(),
            noted.getNode(),
            Optional.ofNullable(NodeTrouble.rivalry(requireNonNull(fleet.node(noted.getNode()))))
                .map(NodeTrouble::cause)
                .orElse(null));
      } else if (fact instanceof SagaRecovered recovered && recovered.getVersion() > 0) {
        about(
            log.atInfo(),
            fleet,
            fleet.saga(recovered.getOutline().getNumber()),
            "recovered from a ledger, as version " + recovered.getVersion());
      } else if (fact instanceof StandingChanged changed && changed.getReason() != null) {
        log.warn(
            "fleet {}: node {} is diverged: {}",
            fleet.name(),
            changed.getNode(),
            changed.getReason());
      } else if (fact instanceof StandingChanged changed
          && (changed.getStanding() != Standing.MEMBER || fleet.version() > 0)) {
        log.info(
            "fleet {}: node {} is {}",
            fleet.name(),
            changed.getNode(),
            Texts.word(NodeReports.state(changed.getStanding())));
      } else if (fact instanceof JoinNoted noted
          && noted.getJoin().getAttempts() == 1
          && !Outstanding.of(noted.getJoin()).isOut()
          && noted.getJoin().getFailure() != null) {
        log.warn(
            "fleet {}: cannot join yet: {}",
            fleet.name(),
            Failures.describe(requireNonNull(noted.getJoin().getFailure())));
      }
    }
  }
}
