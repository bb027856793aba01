package dev.lockstep.round;

import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Tried;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecordBase;

/** The saga that a worker's report is about. */
public final class SagaOf {
  private SagaOf() {}

  public static Optional<Long> event(Object event) {
    if (event instanceof Tried tried) {
      return event(tried.getCommitted());
    }
    SpecificRecordBase record = (SpecificRecordBase) event;
    return record.hasField("round")
        ? Optional.of(((Round) record.get("round")).getSaga())
        : record.hasField("saga") ? Optional.of((Long) record.get("saga")) : Optional.empty();
  }
}
