package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.LedgerFit;
import dev.lockstep.history.MarkDelivery;
import dev.lockstep.input.Limits;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.AncestorFound;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.Kinship;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Recital;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Site;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Takes in a joining node whose ledger does not fit the log, on request.
 *
 * <p>First its stranded vote is ended. Then its ledger is read. If that tells the fleet's own
 * history, the fleet recovers whatever the log lacks, and the rows become the node's own. Only a
 * ledger of another history is set aside, once the node's schema has been found equal to a
 * member's.
 */
public final class Adoption {
  private final Decision decision;
  private final FleetView fleet;
  private final NodeView node;
  private final Joining joining;

  public Adoption(Decision decision, NodeView node) {
    this.decision = decision;
    this.fleet = decision.fleet;
    this.node = node;
    this.joining = new Joining(decision);
  }

  /** Whether something must be done before the node can catch up, or be compared with a member. */
  boolean hasSteps() {
    return node.join().getAdopt()
        && node.announced() != null
        && (twin().isPresent()
            || !announced().getStranded().isEmpty()
            || mustBeRead()
            || mustBeClaimed()
            || mayHoldDump());
  }

  void takeStep() {
    Optional<NodeView> twin = twin();
    if (twin.isPresent()) {
      joining.setBack(node, Code.DATABASE_OF_ANOTHER_NODE.with(twin.get().name()));
    } else if (!announced().getStranded().isEmpty()) {
      new StrandedVotes(decision).ask(node);
    } else if (mustBeClaimed()) {
      joining.send(
          node,
          Adopt.newBuilder()
              .setCall(decision.callId())
              .setVersion(LedgerFit.reached(announced()))
              .setKeep(true)
              .setInherited(LedgerFit.inherits(announced()))
              .build());
    } else if (!mustBeRead()) {
      joining.setBack(node, Code.TABLES_NEWER_THAN_LEDGER.with());
    } else if (!leads() || fleet.activeSagas().isEmpty()) {
      Recital reading = node.join().getRecital();
      joining.send(
          node,
          new Recite(
              decision.callId(),
              LedgerFit.inherits(announced()),
              Math.min(fleet.version(), LedgerFit.reached(announced())),
              reading == null ? null : reading.getAfterKey()));
    }
  }

  /** Tables that came while its catch-up was stuck are a dump's, if adoption is asked for then. */
  void noteDump() {
    Join join = node.join();
    if (join.getAdopt()
        && join.getNewestTable() != Outstanding.UNSET
        && announced().getNewestTable() > join.getNewestTable()) {
      joining.note(node, Join.newBuilder(join).setAsIs(true));
    }
  }

  /** Whether it is to be taken at the fleet's version for its schema, whatever its ledger says. */
  boolean replacesLedger() {
    Join join = node.join();
    return LedgerFit.objection(fleet, node) != null
        || (join.getAdopt() && node.version() < fleet.version() && join.getAsIs());
  }

  /** Its schema equals a member's, or there is none. */
  void passComparison() {
    if (hasSteps()) {
      takeStep();
      return;
    }
    String ledgerFleet = announced().getLedgerFleet();
    if (fleet.version() == 0
        && fleet.ancestors().isEmpty()
        && !ledgerFleet.isEmpty()
        && !ledgerFleet.equals(fleet.id())) {
      // A fleet with no history of its own takes that of its first node.
      decision.record(new AncestorFound(ledgerFleet));
      takeStep();
      return;
    }

    long askedAt = node.join().getAskedAt();
    if (askedAt != Outstanding.UNSET && askedAt != fleet.version()) {
      // Equal schemas say nothing about a version that has changed only rows.
      joining.setBack(node, Code.ADOPTION_OVERTAKEN.with(askedAt, fleet.version(), node.name()));
      return;
    }
    // The new ledger gets the migrations, which its one row does not name.

    MarkDelivery.raiseRevision(decision, 0);
    joining.send(
        node,
        Join.newBuilder(node.join()).setNear(true),
        Adopt.newBuilder().setCall(decision.callId()).setVersion(fleet.version()).build());
  }

  public void read(Recited page) {
    if (!Joining.awaits(node, page.getCall())) {
      return;
    }
    Recital reading = node.join().getRecital();
    if (reading != null && reading.getAfterKey() != null) {
      readMigrations(page.getMigrations());
    } else {
      readVersions(page.getRows(), page.getFull());
    }
  }

  private void readVersions(List<LedgerRow> rows, boolean isFull) {
    long last = rows.isEmpty() ? 0 : rows.get(rows.size() - 1).getVersion();
    boolean isOwn = LedgerFit.isOwnFleet(fleet, announced().getLedgerFleet());
    if (rows.stream().anyMatch(this::contradictsLog)) {
      note(Kinship.OTHER, null);
    } else if (!isOwn && rows.stream().noneMatch(this::confirmsLog)) {
      doubtHistory();
    } else if (rows.size() < Limits.LEDGER_PAGE
        && !isFull
        && last < LedgerFit.reached(announced())) {
      joining.setBack(node, Code.LEDGER_CHANGED.with());
      decision.send(List.of(node.name()), new RollCall(fleet.outcomesRead()));
    } else {
      if (!isOwn) {
        // The node was absent when the history was last recovered, and still has an earlier log's
        // id.
        decision.record(new AncestorFound(announced().getLedgerFleet()));
      }
      if (fleet.activeSagas().isEmpty()) {
        new HistoryRecovery(decision).takeVersions(rows);
      }
      note(Kinship.READING, leads() ? null : "");
    }
  }

  /** Equal schemas would not show that it has missed a version that changed only rows. */
  private void doubtHistory() {
    long reached = LedgerFit.reached(announced());
    if (reached >= fleet.version() || node.join().getAsIs()) {
      note(Kinship.OTHER, null);
    } else {
      joining.setBack(node, Code.LEDGER_MAY_LACK_VERSIONS.with(reached));
    }
  }

  private boolean confirmsLog(LedgerRow row) {
    SagaView saga = fleet.saga(row.getSaga());
    String uid = row.getLabel() == null ? "" : row.getLabel().getUid();
    return saga != null
        && !uid.isEmpty()
        && uid.equals(saga.outline().getUid())
        && saga.version() == row.getVersion();
  }

  private void readMigrations(List<RecordedMigration> page) {
    new HistoryRecovery(decision).takeMigrations(page);
    if (page.size() == Limits.LEDGER_PAGE) {
      note(Kinship.READING, page.get(page.size() - 1).getMigration().getKey());
    } else {
      MarkDelivery.raiseRevision(decision, announced().getRevision());
      note(Kinship.SAME, null);
    }
  }

  private boolean contradictsLog(LedgerRow row) {
    return row.getVersion() <= fleet.version()
        && !row.getSaga().isEmpty()
        && !LedgerFit.hasCommitted(
            fleet,
            row.getVersion(),
            row.getSaga(),
            row.getLabel() == null ? "" : row.getLabel().getUid());
  }

  private void note(Kinship match, @Nullable String afterKey) {
    joining.note(
        node,
        Join.newBuilder(node.join())
            .setCall(Outstanding.UNSET)
            .setRecital(new Recital(match, afterKey)));
  }

  private boolean mustBeRead() {
    Recital reading = node.join().getRecital();
    return reading != null
        ? reading.getKinship() == Kinship.READING
        : (LedgerFit.isOwnFleet(fleet, announced().getLedgerFleet())
                || (fleet.version() > 0 && LedgerFit.reached(announced()) > 0))
            && (LedgerFit.objection(fleet, node) != null || LedgerFit.inherits(announced()));
  }

  /** Its rows are this history's, but bear another node's name or a lost log's id. */
  private boolean mustBeClaimed() {
    Recital reading = node.join().getRecital();
    return reading != null
        && reading.getKinship() == Kinship.SAME
        && (LedgerFit.inherits(announced()) || !announced().getLedgerFleet().equals(fleet.id()));
  }

  private boolean mayHoldDump() {
    return announced().getLoaded() && node.version() < fleet.version() && !replacesLedger();
  }

  private boolean leads() {
    return LedgerFit.reached(announced()) > fleet.version();
  }

  /** Adopting would take that node's ledger from it. */
  private Optional<NodeView> twin() {
    Site site = announced().getSite();
    return fleet.nodes().stream()
        .filter(other -> !other.name().equals(node.name()) && other.standing() != Standing.REMOVED)
        .filter(
            other ->
                site != null
                    && other.announced() != null
                    && other.announced().getSite() != null
                    && site.getInstance().equals(other.announced().getSite().getInstance()))
        .findFirst();
  }

  private Announced announced() {
    return requireNonNull(node.announced());
  }
}
