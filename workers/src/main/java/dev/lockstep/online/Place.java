package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.Alteration;
import java.util.Optional;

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

  /** For an action that only a table without partitions or heirs can stage. */
  Optional<String> ifInFamily(String what) {
    return table().family() || !table().kind().equals("r")
        ? Optional.of(what + " can be staged only in a plain table, without partitions or heirs")
        : Optional.empty();
  }

  /** For a check, which is staged in partitions and heirs too. */
  Optional<String> ifOnly() {
    return statement.getOnly() && table().family()
        ? Optional.of("the statement says ONLY")
        : Optional.empty();
  }
}
