package dev.lockstep.simulation;

import dev.lockstep.node.Job;
import dev.lockstep.node.Task;
import dev.lockstep.schemas.TrialRow;

/**
 * A modelled database's part in trials: the change that it has on trial, and the ledger's row for
 * that.
 */
final class ModelTrial {
  TrialRow row;

  /** The script whose change it has, whatever the row says. */
  String script;

  /** Whether an undo script leaves something behind here. */
  boolean undoesBadly;

  boolean has(String uid) {
    return row != null && row.getUid().equals(uid);
  }

  void copyFrom(ModelTrial other) {
    row = other.row;
    script = other.script;
  }

  void clear() {
    row = null;
    script = null;
  }

  void begin(Job job) {
    Referee.require(row == null && script == null, "a node never has two trials");
    row = new TrialRow(job.work().getId(), job.uid(), job.isByTenant());
    script = ModelDatabase.scriptOf(job.work());
  }

  /** Returns the failure's words, or null. */
  String takeBack(Task.TakingBack task, World world, ModelDatabase db) {
    if (!has(task.order().getUid())) {
      return null;
    }
    if (row.getByTenant()) {
      // Without an undo script, a person takes it back at once.
      db.tenants.ahead().forEach(name -> db.tenants.takeBack(name, task.order().getVersion()));
      world.count("waves taken back");
    } else if (task.order().getForget()) {
      row = null;
      world.tell(() -> db.name + " forgets the trial");
      return null;
    }
    if (task.job() == null && !row.getByTenant()) {
      return "there is no undo script";
    }
    world.referee.takenBack(row.getUid());
    String id = row.getId();
    world.tell(() -> db.name + " takes back " + id);
    world.count("trials taken back");
    row = null;
    script = undoesBadly ? "what " + id + " has left" : null;
    return null;
  }
}
