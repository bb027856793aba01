package dev.lockstep.input;

import java.time.Duration;

/** The stated limits on input, which docs/reference/limits.md repeats. */
public final class Limits {
  public static final int SCRIPT_BYTES = 8 << 20;
  public static final int STATEMENTS = 500_000;

  /** Staged and retired statements, whose plans are much larger than an ordinary one's. */
  public static final int TARGETS = 1000;

  public static final int STEPS = 1000;

  /**
   * A number that no saga has, since a fleet's first intent declares it. A tenant's catch-up stages
   * under it.
   */
  public static final long NO_SAGA = 0;

  /** The files of a group. */
  public static final int GROUP = 2000;

  public static final int BATCH_ROWS = 1_000_000;
  public static final int QUEUE = 10_000;
  public static final int SCHEDULED = 1000;
  public static final int URGENT = 1000;
  public static final int NODES = 5000;
  public static final int TENANT_REQUESTS = 1000;
  public static final int ID_LENGTH = 200;
  public static final int PATTERNS = 100;

  /** The targets that one saga may leave out. */
  public static final int LEFT_OUT = 1000;

  /** The tenants that a trial may name. */
  public static final int NAMED_TENANTS = 5000;

  public static final int TENANT_BATCH = 100_000;

  /** How many of its objects a node without a ledger names. */
  public static final int CONTENTS = 200;

  /** The ledger rows in one report. */
  public static final int LEDGER_PAGE = 64;

  /** Of the scripts in such a report, unless it has only one. */
  public static final int LEDGER_PAGE_BYTES = 256 << 10;

  /** Any input other than a submit. */
  public static final int SMALL_RECORD_BYTES = 1 << 20;

  /** The largest script with the largest plan, and room to spare. */
  public static final int RECORD_BYTES = 32 << 20;

  /** What a topic must take at the least: a little under Kafka's own default. */
  public static final int LEAST_RECORD_BYTES = 1_000_000;

  /** Of a node's schema and chosen rows, as pg_dump writes them. */
  public static final int DUMP_BYTES = 64 << 20;

  public static final Duration DURATION = Duration.ofDays(20);

  public static final String SCRIPT_TOO_LARGE =
      "the script is larger than the limit of 8 MiB; split it into several scripts";

  private Limits() {}
}
