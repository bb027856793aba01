package dev.lockstep.hazard;

/** The safer forms. A test runs each of them, and holds it against the gate. */
public enum Advice {
  CONCURRENT_INDEX("Use CREATE INDEX CONCURRENTLY, which Lockstep stages and commits atomically."),
  CONCURRENT_REINDEX("Use REINDEX ... CONCURRENTLY."),
  CONCURRENT_REPACK("Use REPACK (CONCURRENTLY), on one table at a time."),
  CONCURRENT_MOVE("Use REINDEX (TABLESPACE ...) INDEX CONCURRENTLY."),
  CONCURRENT_DROP("Use DROP INDEX CONCURRENTLY."),
  CONCURRENT_REFRESH("Give it a unique index, and use REFRESH MATERIALIZED VIEW CONCURRENTLY."),
  PLAIN_VACUUM("Use plain VACUUM, which makes the space reusable and blocks nobody."),
  BY_PARTITION(
      "Make the same index or constraint on each partition first, in its safe form. The statement on the partitioned table then only attaches them; allow it with a comment."),
  UNIQUE_INDEX_FIRST(
      "CREATE UNIQUE INDEX CONCURRENTLY first, and then ADD CONSTRAINT ... UNIQUE USING INDEX; the two can be one saga."),
  KEY_INDEX_FIRST(
      "Make its columns NOT NULL in the safe way. Then CREATE UNIQUE INDEX CONCURRENTLY, and ADD PRIMARY KEY USING INDEX."),
  VALIDATE_LATER(
      "Add the constraint by itself and NOT VALID, and VALIDATE CONSTRAINT in a later saga, which does not block writes."),
  PROVE_NOT_NULL(
      "Add CHECK (column IS NOT NULL) NOT VALID, validate it in a later saga, and then SET NOT NULL."),
  CHECK_THE_COLUMNS(
      "Leave the domain without the constraint. Add it to each table as a CHECK that is NOT VALID, and validate that in a later saga."),
  PROVE_BOUNDS(
      "Give the table a CHECK that matches the bounds and excludes nulls, NOT VALID, and validate it in a later saga. Attach it after that."),
  PROVE_DEFAULT(
      "Give the default partition a CHECK that excludes the new bounds, NOT VALID, and validate it in a later saga. Add the partition after that."),
  LATER_SAGA(
      "Move this statement to a later saga: a later file or script, or a later step of this one."),
  NEW_COLUMN(
      "Add a new column that a trigger keeps up to date, fill it by a backfill, and move the clients to it. A dry run shows whether the plain change rewrites."),
  FILL_LATER(
      "Add the column without a default, set the default in a second statement, and fill the old rows by a backfill that sets it to DEFAULT."),
  TRIGGER_INSTEAD(
      "Use a plain column that a trigger keeps up to date, and fill the old rows by a backfill."),
  GIVE_DEFAULT("Give the column a constant DEFAULT, which rewrites nothing."),
  BATCHES(
      "Run it as a backfill: put the comment \"-- lockstep: batch\" above it, outside any BEGIN."),
  FIRE_IN_BATCHES(
      "To fire its triggers, run it as a backfill: put the comment \"-- lockstep: batch\" above it, outside any BEGIN."),
  PLAIN_WRITE(
      "Write it as an UPDATE or a DELETE of its own, and put the comment \"-- lockstep: batch\" above that. If it needs other rows of its table, copy what it needs into another table first."),
  QUIET_TIME(
      "PostgreSQL has no form of this without the lock. Measure it with --dry-run, choose a quiet time with --at, and allow it with a comment."),
  ALONE(
      "No concurrent form of this can be atomic. Put it in a saga of its own, where the lock lasts only for the vote, and allow it with a comment."),
  CONFIRM("If the rows are meant to go, allow it with a comment."),
  CLIENTS_FIRST(
      "Deploy clients that no longer rely on it first. Make this change in a later release, and allow it with a comment."),
  BOTH_NAMES(
      "Add the new name beside the old one, such as by a view or a second column, and move the clients to it before the old one goes."),
  KNOWN_FORM(
      "If it is a mistake, correct it. If a block puts it together, write its first words as a literal. Otherwise review it, and allow it with a comment."),
  LITERAL("Write the value as a literal."),
  VERIFIER(
      "Write :'secret.NAME' instead. A SCRAM-SHA-256 verifier will do too, but the ledgers then do not keep the script.");

  /** In each advice that asks for a backfill. */
  public static final String BATCH_COMMENT = "-- lockstep: batch";

  private final String text;

  Advice(String text) {
    this.text = text;
  }

  public String text() {
    return text;
  }
}
