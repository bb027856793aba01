package dev.lockstep.state;

import static java.util.Objects.requireNonNull;

import dev.lockstep.round.Epochs;
import dev.lockstep.round.FormatOne;
import dev.lockstep.round.Tally;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Appointment;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Intake;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenantRequest;
import dev.lockstep.schemas.Trace;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One fleet's state, read-only. Only a fact changes it, through {@link Facts}. Not safe for use by
 * several threads.
 */
public final class FleetView {
  final FleetRecords records;

  public FleetView(String name, StateStore store) {
    this(new FleetRecords(name, store, FleetRecords.Keeping.STORED));
  }

  private FleetView(FleetRecords records) {
    this.records = records;
  }

  /** It saves less of the sagas that have ended. */
  public static FleetView forDeciding(String name, StateStore store) {
    return new FleetView(new FleetRecords(name, store, FleetRecords.Keeping.STORED_FOR_DECIDING));
  }

  public static FleetView inMemory(String name) {
    return new FleetView(new FleetRecords(name, new MemoryStore(), FleetRecords.Keeping.IN_MEMORY));
  }

  /** A view for one query. It shares this one's decoded state, so apply no fact to either. */
  public FleetView reader() {
    return new FleetView(records.reader());
  }

  public String name() {
    return records.name;
  }

  /**
   * False before the fleet's first input. Until then only the sagas and the migrations may be asked
   * for.
   */
  public boolean exists() {
    return records.exists();
  }

  public String id() {
    return records.fleet().getId();
  }

  public int partition() {
    return records.fleet().getPartition();
  }

  public long version() {
    return records.fleet().getVersion();
  }

  public int queued() {
    return records.fleet().getQueued();
  }

  public long alarm() {
    return records.fleet().getAlarm();
  }

  public long time() {
    return records.fleet().getTime();
  }

  public long intentsRead() {
    return records.fleet().getIntentsRead();
  }

  public long outcomesRead() {
    return records.fleet().getOutcomesRead();
  }

  public List<String> ignore() {
    return Collections.unmodifiableList(records.fleet().getIgnore());
  }

  public @Nullable Intake joinWindow() {
    return records.fleet().getIntake();
  }

  public List<Appointment> schedule() {
    return Collections.unmodifiableList(records.fleet().getSchedule());
  }

  /** Whether a history other than the tenants' has an applied migration. */
  public boolean hasMigrated() {
    return records.fleet().getMigrated() != null
        || !records.fleet().getMigratedIn().values().stream().allMatch(HistoryKeys::isOfTenants);
  }

  /** The applied migration of the highest rank in the history that this one belongs to. */
  public @Nullable Migration migratedBeside(Migration migration) {
    return records.migratedBeside(migration);
  }

  /** Null in a fleet without tenants. */
  public @Nullable Tenancy tenancy() {
    return records.fleet().getTenancy();
  }

  /** Those that have not ended, in order. */
  public List<TenantRequest> tenantRequests() {
    return List.copyOf(records.fleet().getTenantRequests());
  }

  /**
   * The sagas at the head of the queue whose first rounds the workers may begin without being told.
   */
  public List<Long> queuedRounds() {
    return Collections.unmodifiableList(records.queuedRounds());
  }

  public boolean needsSecondApprover() {
    return records.fleet().getSecondApprover();
  }

  /** Whether the log has been made from a backup, and no saga has committed since. */
  public boolean isRestored() {
    return records.fleet().getRestored();
  }

  public int rules() {
    return records.fleet().getRules();
  }

  public long openedAt() {
    return records.fleet().getOpenedAt();
  }

  public long revision() {
    return records.fleet().getRevision();
  }

  public List<String> ancestors() {
    return Collections.unmodifiableList(records.fleet().getAncestors());
  }

  /** Sorted by name. */
  public List<NodeView> nodes() {
    return Lists.viewing(records.fleet().getNodes(), NodeView::new);
  }

  public @Nullable NodeView node(String name) {
    NodeState node = records.node(name);
    return node == null ? null : new NodeView(node);
  }

  public NodeView nodeOf(Participant part) {
    return requireNonNull(node(part.node()));
  }

  /** The roles that the workers log in as. */
  public List<String> roles() {
    return nodes().stream()
        .filter(node -> node.standing() != Standing.REMOVED)
        .map(NodeView::announced)
        .filter(Objects::nonNull)
        .map(Announced::getRole)
        .distinct()
        .toList();
  }

  /** In the order of the names; {@link Epochs#NONE} for a node that has never announced itself. */
  public List<Long> epochs(List<String> nodes) {
    return nodes.stream().map(node -> requireNonNull(node(node)).epoch()).toList();
  }

  public boolean knows(long saga) {
    return records.knows(saga);
  }

  public SagaView saga(long number) {
    return new SagaView(records.saga(number));
  }

  public @Nullable SagaView saga(String id) {
    SagaState saga = records.saga(id);
    return saga == null ? null : new SagaView(saga);
  }

  /** Those that have been saved. */
  public List<SagaView> recoveredSagas() {
    return Lists.viewing(records.recoveredSagas(), SagaView::new);
  }

  /**
   * The sagas that have started and not ended, as they are now: the urgent ones in order, and then
   * at most one plain one.
   */
  public List<SagaView> activeSagas() {
    return Lists.viewing(records.active(), number -> saga(number.longValue()));
  }

  public Optional<SagaView> active(long number) {
    return records.active().contains(number) ? Optional.of(saga(number)) : Optional.empty();
  }

  /** Urgent sagas that have not started, in order. */
  public List<SagaView> urgentQueue() {
    return Lists.viewing(
        List.copyOf(records.fleet().getUrgentQueue()), number -> saga(number.longValue()));
  }

  /** Queued migrations that become urgent once no round is queued. */
  public List<Long> urgentWanted() {
    return List.copyOf(records.fleet().getUrgentWanted());
  }

  /** Whether a saga waits to pass the plain queue. */
  public boolean awaitsUrgency() {
    return !records.fleet().getUrgentQueue().isEmpty() || !urgentWanted().isEmpty();
  }

  public boolean isScheduled(SagaView saga) {
    return schedule().stream().anyMatch(appointment -> appointment.getSaga() == saga.number());
  }

  /** Of the plain sagas. */
  public Optional<SagaView> firstQueued() {
    return linked(records.fleet().getHead());
  }

  /** The urgent queue and then the plain one. It reads them all, so it is not for every input. */
  public List<SagaView> queuedSagas() {
    return Stream.concat(
            urgentQueue().stream(),
            Stream.iterate(
                    firstQueued(), Optional::isPresent, saga -> saga.flatMap(this::queuedAfter))
                .map(Optional::orElseThrow))
        .toList();
  }

  public Optional<SagaView> queuedAfter(SagaView saga) {
    return linked(saga.saga.getNext());
  }

  /**
   * The saga that has the commit slot: from the opening of a round until every member has confirmed
   * the commit, or every reachable one the release. A trial keeps it until its canaries are level
   * with the rest.
   */
  public Optional<SagaView> slotHolder() {
    return activeSagas().stream()
        .filter(saga -> saga.roundOpen() || saga.hasMember(Participant::isUnconfirmed))
        .findFirst()
        .or(this::trial)
        .or(
            () ->
                activeSagas().stream()
                    .filter(
                        saga ->
                            saga.hasMember(
                                part -> part.progress() == Progress.RELEASING && nodeOf(part).up()))
                    .findFirst());
  }

  /**
   * The active saga whose change some canary has, or may have, while the fleet has not committed
   * it.
   */
  public Optional<SagaView> trial() {
    return activeSagas().stream()
        .filter(
            saga ->
                saga.hasCanaries()
                    && !saga.isCommitted()
                    && (saga.wasTried() || saga.hasMember(part -> nodeOf(part).hasTrialOf(saga))))
        .findFirst();
  }

  /** Empty if this log has not started the trial's saga. */
  public Optional<SagaView> sagaOf(Trace marker) {
    return TrialMarkers.sagaOf(records, marker);
  }

  /** The attempts to undo a migration that have not ended, in order. */
  public List<SagaView> undoing() {
    return Lists.viewing(
        List.copyOf(records.fleet().getUndoing()), number -> saga(number.longValue()));
  }

  /** Whether the last round has seen an outcome other than its votes and confirmations. */
  public boolean isDisturbed() {
    return records.fleet().getDisturbed();
  }

  /** What an outcome is to the round of the saga that has the slot. */
  public Tally.Bearing judge(SagaView holder, Outcome outcome) {
    NodeView from = node(outcome.getNode());
    return records
        .tallies
        .of(holder, this)
        .judge(
            FormatOne.translate(
                requireNonNull(holder.round()),
                outcome,
                from == null ? Epochs.NONE : from.epoch()));
  }

  /** Whether every member of that round has voted yes. */
  public boolean hasEveryVote(SagaView holder) {
    return records.tallies.of(holder, this).verdict() == Verdict.COMMIT;
  }

  public boolean hasOpenRound() {
    return activeSagas().stream().anyMatch(SagaView::roundOpen);
  }

  /** Whether a round is open or queued, so that workers may be voting. */
  public boolean awaitsVotes() {
    return hasOpenRound() || !queuedRounds().isEmpty();
  }

  /** The version that every member has confirmed. */
  public long confirmed() {
    return !exists()
        ? 0
        : version()
            - (activeSagas().stream().anyMatch(saga -> saga.hasMember(Participant::isUnconfirmed))
                ? 1
                : 0);
  }

  public @Nullable MigrationState migration(String key) {
    return records.migration(key);
  }

  /** Reads them all, so it is not for every input. */
  public List<MigrationState> migrations() {
    return records.migrations();
  }

  /** Writes what the facts have changed into the store, and returns the sagas written. */
  public List<SagaView> save() {
    return Lists.viewing(records.save(), SagaView::new);
  }

  /** A copy of its record, as an export shows it. */
  public FleetState snapshot() {
    return FleetState.newBuilder(records.fleet()).build();
  }

  private Optional<SagaView> linked(long number) {
    return number == FleetRecords.NO_SAGA ? Optional.empty() : Optional.of(saga(number));
  }

  /** Whether it would be the first to run in the tenants, which must then be level. */
  public boolean foundsTenants(SagaView saga) {
    return saga.outline().getPerTenant() && requireNonNull(tenancy()).getSince() == 0;
  }

  /** Why the last result of its query for the nodes is not in effect, or empty. */
  public String discoveryProblem() {
    return records.fleet().getDiscoveryProblem();
  }
}
