package dev.lockstep.state;

/** Applies any fact. Its superclasses have the cases, each those of one subject. */
final class FactApplier extends SagaFacts {
  FactApplier(FleetRecords records, long time) {
    super(records, time);
  }
}
