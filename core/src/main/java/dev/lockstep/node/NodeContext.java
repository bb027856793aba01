package dev.lockstep.node;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Outcome;
import org.apache.avro.specific.SpecificRecord;

/** What all lanes know of one holding of the fence. */
final class NodeContext {
  final String node;
  final Driver driver;

  /** The offset of its last announcement, or {@link Epochs#NONE} while it owes one. */
  long epoch = Epochs.NONE;

  /** The time of the input that is being decided. */
  long now;

  boolean stopping;

  NodeContext(String node, Driver driver) {
    this.node = node;
    this.driver = driver;
  }

  void emit(SpecificRecord event) {
    driver.emit(new Outcome(node, event, epoch, -1L));
  }
}
