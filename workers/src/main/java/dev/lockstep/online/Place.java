package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.Alteration;

/** An action with its statement's position in the plan, and its own in that statement. */
record Place(TableChange change, int position, int index, Alteration statement) {
  Action action() {
    return statement.getActions().get(index);
  }

  Table table() {
    return change.table;
  }

  /** Tells what it stages from what other actions do. */
  String key() {
    return position + "/" + index;
  }

  /** As ADD takes it, with the constraint's name if the script gives one. */
  String constraint() {
    return (action().getName().isEmpty() ? "" : "CONSTRAINT " + Db.name(action().getName()) + " ")
        + action().getText();
  }

  /** A twin of a check would reach partitions and heirs too. */
  boolean sparesHeirs() {
    return statement.getOnly() && table().family();
  }
}
