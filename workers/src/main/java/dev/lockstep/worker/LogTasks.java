package dev.lockstep.worker;

import dev.lockstep.input.Problem;
import dev.lockstep.node.Assignment;
import dev.lockstep.node.Task;
import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.tasks.NodeDatabase;
import dev.lockstep.tasks.NodeTasks;
import java.sql.SQLException;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The tasks of one lane that need the fleet's log, or a turn among the nodes of the process. */
final class LogTasks {
  private static final Logger LOG = LoggerFactory.getLogger(LogTasks.class);

  private final String name;
  private final NodeDatabase database;
  private final NodeTasks node;
  private final Channels channels;
  private volatile @Nullable String doubt;

  LogTasks(String name, NodeDatabase database, Lane lane, Channels channels) {
    this.database = database;
    this.name = name;
    this.node = database.lane(lane);
    this.channels = channels;
  }

  /** Why it holds a vote that it cannot end, if it does. */
  @Nullable String doubt() {
    return doubt;
  }

  Assignment.Completion perform(Assignment<?> assignment) throws Exception {
    if (assignment.task() instanceof Task.Vote || assignment.task() instanceof Task.Rehearse) {
      channels.pacing().getReady(name, node::connect);
    }
    doubt = assignment.task() instanceof Task.End ? null : doubt;
    return assignment.perform(node, this, node.ledgerTasks(), node.cleanup(), node.trials());
  }

  Task.Found on(Task.Announce task) throws SQLException, InterruptedException {
    List<Round> votes =
        node.survey().votes().stream().filter(round -> !task.stranded().contains(round)).toList();
    if (!votes.isEmpty()) {
      return new Task.Found(OptionalLong.empty(), votes);
    }
    Outcomes outcomes = channels.outcomes();
    Announced found = channels.pacing().inTurn(() -> node.survey().announce(outcomes.end()));
    return new Task.Found(OptionalLong.of(outcomes.appendAndWait(name, found)), votes);
  }

  Task.Done on(Task.OpenLedger task) throws SQLException, InterruptedException {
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

  Advanced on(Task.CatchingUp task) throws SQLException, InterruptedException {
    try (Changes.Reading reading = channels.changes().read()) {
      return node.catchUp(task.order(), reading);
    }
  }

  Advanced on(Task.Adopting task) throws SQLException {
    try (Changes.Reading reading = channels.changes().read()) {
      return node.ledgerTasks().adopt(task.order(), reading);
    }
  }

  Recited on(Task.ReadingLedger task) throws SQLException {
    return node.ledgerTasks().recite(task.order(), channels.outcomes().largestScript());
  }

  TenantChanged on(Task.ChangingTenant task) throws SQLException, InterruptedException {
    return node.changeTenant(task.order(), channels.changes()::read);
  }

  Cleaned on(Task.Cleaning task) throws SQLException, InterruptedException {
    return channels.pacing().cleanInTurn(() -> node.cleanup().clean(task.order()));
  }

  Ruling on(Task.Withdraw task) throws InterruptedException {
    Ruling ruling;
    try {
      ruling = channels.outcomes().withdraw(name, task.round(), task.doubt());
    } catch (Problem e) {
      String why = "it holds a vote whose verdict it cannot read: " + e.getMessage();
      if (!why.equals(doubt)) {
        LOG.warn("node {}: {}", name, why);
      }
      doubt = why;
      return Ruling.WAIT;
    }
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
}
