package dev.lockstep.worker;

import dev.lockstep.input.Problem;
import dev.lockstep.node.Performer;
import dev.lockstep.node.Result;
import dev.lockstep.node.Task;
import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.tasks.NodeDatabase;
import dev.lockstep.tasks.NodeTasks;
import java.sql.SQLException;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Performs one lane's tasks, with the node's database and the fleet's log. */
final class LaneTasks implements Performer {
  private static final Logger LOG = LoggerFactory.getLogger(LaneTasks.class);

  private final String name;
  private final NodeDatabase database;
  private final NodeTasks node;
  private final Channels channels;
  private volatile @Nullable String doubt;

  LaneTasks(String name, NodeDatabase database, Lane lane, Channels channels) {
    this.database = database;
    this.name = name;
    this.node = database.lane(lane);
    this.channels = channels;
  }

  /** Why it holds a vote that it cannot end, if it does. */
  @Nullable String doubt() {
    return doubt;
  }

  @Override
  public Task.Found announce(Task.Announce task) throws SQLException, InterruptedException {
    List<Round> votes =
        node.survey().votes().stream().filter(round -> !task.stranded().contains(round)).toList();
    if (!votes.isEmpty()) {
      return new Task.Found(OptionalLong.empty(), votes);
    }
    Outcomes outcomes = channels.outcomes();
    Announced found = channels.pacing().inTurn(() -> node.survey().announce(outcomes.end()));
    return new Task.Found(OptionalLong.of(outcomes.appendAndWait(name, found)), votes);
  }

  @Override
  public Task.Done openLedger(Task.OpenLedger task) throws SQLException, InterruptedException {
    database.tenantCount().follow(task.tenancy());
    return channels
        .pacing()
        .inTurn(
            () -> {
              node.ledgerTasks().open(task.tenancy());
              database.resumeReplays();
              return Task.Done.DONE;
            });
  }

  @Override
  public Task.Done transcribe(Task.Transcribing task) throws SQLException {
    node.ledgerTasks().transcribe(task.order());
    return Task.Done.DONE;
  }

  @Override
  public Recited recite(Task.Reciting task) throws SQLException {
    return node.ledgerTasks().recite(task.order());
  }

  @Override
  public Consulted consult(Task.Consulting task) throws SQLException {
    return node.ledgerTasks().consult(task.order());
  }

  @Override
  public Advanced settle(Task.Settling task) throws SQLException {
    return node.settle(task.order());
  }

  @Override
  public Advanced adopt(Task.Adopting task) throws SQLException {
    return node.ledgerTasks().adopt(task.order());
  }

  @Override
  public Inspected inspect(Task.Inspecting task) throws SQLException {
    return node.inspect(task.order());
  }

  @Override
  public Advanced catchUp(Task.CatchingUp task) throws SQLException, InterruptedException {
    try (Changes.Reading reading = channels.changes().read()) {
      return node.catchUp(task.order(), reading);
    }
  }

  @Override
  public Result<VotedYes> vote(Task.Vote task) throws SQLException, InterruptedException {
    channels.pacing().getReady(name, node::connect);
    return node.vote(task);
  }

  @Override
  public Result<Rehearsed> rehearse(Task.Rehearse task) throws SQLException, InterruptedException {
    channels.pacing().getReady(name, node::connect);
    return node.rehearse(task);
  }

  @Override
  public Task.Done tend(Task.Tend task) throws SQLException {
    node.tend(task);
    return Task.Done.DONE;
  }

  @Override
  public Ruling withdraw(Task.Withdraw task) throws InterruptedException {
    Ruling ruling = rule(task);
    if (ruling == Ruling.STRANDED && task.doubt() != Doubt.SUCCESSION) {
      // A lease cannot be kept, and a prepared transaction is found again under the next fence.
      throw new Problem("the log has lost this worker's vote");
    }
    if (ruling == Ruling.STRANDED) {
      doubt = null;
      LOG.warn("node {}: this log has no verdict on its prepared vote, which is kept", name);
    }
    return ruling;
  }

  @Override
  public Boolean end(Task.End task) throws SQLException {
    doubt = null;
    return node.end(task);
  }

  @Override
  public Result<Committed> ensure(Task.Ensure task) throws SQLException {
    String saga = task.job().work().getId();
    LOG.atInfo()
        .addKeyValue("node", name)
        .addKeyValue("saga", saga)
        .log("node {}: making sure that saga {} is applied", name, saga);
    return node.ensure(task.job());
  }

  @Override
  public Committed awaitStandbys(Task.AwaitStandbys task) throws SQLException {
    return node.awaitStandbys(task);
  }

  @Override
  public Staged stage(Task.Staging task) throws SQLException {
    return node.stage(task.job());
  }

  @Override
  public Cleaned sweep(Task.Sweeping task) throws SQLException {
    return node.cleanup().sweep(task.job());
  }

  @Override
  public Cleaned clean(Task.Cleaning task) throws SQLException, InterruptedException {
    return channels.pacing().cleanInTurn(() -> node.cleanup().clean(task.order()));
  }

  @Override
  public TenantChanged changeTenant(Task.ChangingTenant task)
      throws SQLException, InterruptedException {
    return node.changeTenant(task.order(), channels.changes()::read);
  }

  @Override
  public TakenBack takeBack(Task.TakingBack task) throws SQLException, InterruptedException {
    return node.trials().takeBack(task.order(), task.job());
  }

  private Ruling rule(Task.Withdraw task) throws InterruptedException {
    try {
      return channels.outcomes().withdraw(name, task.round(), task.doubt());
    } catch (Problem e) {
      String why = "it holds a vote whose verdict it cannot read: " + e.getMessage();
      if (!why.equals(doubt)) {
        LOG.warn("node {}: {}", name, why);
      }
      doubt = why;
      return Ruling.WAIT;
    }
  }
}
