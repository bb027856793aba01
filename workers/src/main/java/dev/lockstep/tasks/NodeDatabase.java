package dev.lockstep.tasks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.ForeignHistory;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.outlook.Outlooks;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.SagaProgress;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.SessionPool;
import dev.lockstep.tenant.Census;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.avro.specific.SpecificRecord;

/**
 * One database, for as long as its fence is held: its lanes, and what they share. Safe for use by
 * several threads.
 */
public final class NodeDatabase {
  private final NodeUrl url;
  private final Fence fence;
  private final Ledger ledger;
  private final NodeNames names;
  private final TenantCount tenantCount;
  private final LogKeeper keeper;
  private final LockTimes lockTimes = new LockTimes();
  private final SessionPool pool = new SessionPool();
  private final Map<Lane, NodeTasks> lanes = new EnumMap<>(Lane.class);

  /** {@code worker} is the same for all the fences that one worker takes in turn. */
  public NodeDatabase(NodeNames names, String worker, NodeUrl url, Fence fence) {
    this.url = url;
    this.fence = fence;
    this.ledger = new Ledger(names);
    this.names = names;
    tenantCount = new TenantCount(fence, ledger);
    keeper = new LogKeeper(names, fence, url);
    for (Lane lane : Lane.values()) {
      lanes.put(
          lane, new NodeTasks(names, worker, url, fence, ledger, pool, lockTimes, keeper::wake));
    }
  }

  public TenantCount tenantCount() {
    return tenantCount;
  }

  public LockTimes lockTimes() {
    return lockTimes;
  }

  public NodeTasks lane(Lane lane) {
    return requireNonNull(lanes.get(lane));
  }

  /** Goes on replaying the logs of the copies that an earlier worker has staged. */
  public void resumeReplays() throws SQLException {
    keeper.resume();
  }

  /** Call often while a task runs. */
  public void supervise() throws SQLException {
    for (NodeTasks lane : lanes.values()) {
      lane.watch().look();
    }
  }

  /** Whether the statement of one lane waits for a lock of the other's. */
  public boolean waitsFor(Lane waiter, Lane holder) throws SQLException {
    return lane(waiter).watch().waitsFor(lane(holder).watch());
  }

  public List<SagaProgress> progress() throws SQLException {
    List<SagaProgress> all = new ArrayList<>();
    for (Lane lane : Lane.values()) {
      lane(lane).progress().ifPresent(all::add);
    }
    return all;
  }

  /** Call now and then. */
  public void closeIdleConnection(Duration limit) {
    pool.closeIfIdle(limit);
  }

  /** Cuts the working connections, so that the running tasks fail at once. */
  public void abandon() {
    keeper.stop();
    pool.abort();
  }

  /** Answers on a connection of its own, so it may be called beside a task. */
  public SpecificRecord answer(Probe probe) {
    if (probe.getQuestion() == Question.PLAN) {
      return Outlooks.answer(ledger, url, fence, probe, names);
    }
    if (probe.getQuestion() == Question.DUMP) {
      return Dumps.answer(ledger, url, fence, probe, names);
    }
    return probe.getQuestion() == Question.HISTORY
        ? ForeignHistory.read(
            url,
            fence,
            probe,
            db ->
                probe.getTenancy() == null
                    ? Map.of()
                    : Census.take(db, ledger, probe.getTenancy()).all().stream()
                        .collect(Collectors.toMap(Census.Entry::name, Census.Entry::state)))
        : Inventories.answer(ledger, url, fence, probe, names);
  }
}
