package dev.lockstep.submission;

import dev.lockstep.input.Texts;
import org.jspecify.annotations.Nullable;

/**
 * The options of a submit. Each row gives a field of the HTTP body, a flag of the commands, and the
 * field of the same name in {@code Options} or {@code Submit}. To add an option, add its Avro field
 * and a row.
 */
public enum SubmitOption {
  COMMIT(
      Form.MODE,
      Use.UNDO,
      "How votes are held: auto (the default), two-phase or leased. Without a server, auto is leased."),
  LOCK_TIMEOUT(
      Form.POSITIVE_DURATION,
      Use.UNDO,
      "The longest that a round waits for locks on a node (500ms; by default the first rounds wait less)."),
  LOCK_BUDGET(
      Form.POSITIVE_DURATION,
      Use.UNDO,
      "The longest that a node holds locks while it waits for the others (5s)."),
  RETRY_FOR(Form.DURATION, Use.UNDO, "How long to retry after lock timeouts and faults (5m)."),
  STATEMENT_TIMEOUT(Form.DURATION, Use.UNDO, "Abort if a statement runs longer."),
  /** With the next, it is stored as one duration. */
  AWAIT_REPLICAS(
      Form.FLAG,
      Use.UNDO,
      "Report committed only once each node's streaming standbys have replayed the change."),
  REPLICA_TIMEOUT(
      Form.DURATION,
      Use.UNDO,
      "Then go on after this long, with a warning that names the laggard (30s)."),
  REQUIRE_ALL(
      Form.FLAG,
      Use.UNDO,
      "Apply nothing unless every node is a member: none paused, joining or diverged."),
  ONLINE(
      Form.FLAG,
      Use.UNDO,
      "Stage what would scan, build or rewrite a big table under a blocking lock."),
  SHARED(
      Form.FLAG,
      Use.UNDO,
      "In a fleet with tenants: run once on each node, and not once in each tenant."),
  STEPS(Form.FLAG, Use.SUBMIT, "Run the script as a chain of sagas, each atomic."),
  RESUME(Form.ID, Use.SUBMIT, "Skip the steps that this aborted chain committed."),
  AFTER(Form.ID, Use.SUBMIT, "Abort unless this earlier saga commits."),
  DRY_RUN(Form.FLAG, Use.SUBMIT, "Rehearse on the real nodes, with real locks, and roll back."),
  HOLD(
      Form.FLAG,
      Use.MIGRATE,
      "Stage the slow part now, and wait for lockstep approve. The queue waits too."),
  URGENT(Form.FLAG, Use.UNDO, "Pass the sagas that are queued, staging, held or in upkeep."),
  AT(Form.TIME, Use.SUBMIT, "Enter the queue at this time, which needs a zone: 2030-01-31T02:00Z."),
  CANARY(
      Form.TARGETS,
      Use.MIGRATE,
      "Rehearse on every member, commit on these nodes alone, and wait for lockstep approve or cancel. Give names, or a share such as 10%%."),
  CANARY_TENANTS(
      Form.TARGETS,
      Use.MIGRATE,
      "The same for tenants: commit in these alone. Give names, or a share such as 1%%."),
  LEAVE_OUT_FAILED(
      Form.COUNT,
      Use.UNDO,
      "Commit if at most N tenants fail, or N nodes in a fleet without tenants. They are behind until they are mended."),
  TENANT_BATCH(
      Form.COUNT,
      Use.UNDO,
      "At most N tenants in a transaction. All are rehearsed first, and one that fails after that is behind."),
  /** Its flag names a file, so the commands declare it. */
  UNDO(Form.SCRIPT, Use.MIGRATE, null),
  TENANT_BASE(Form.FLAG, Use.SUBMIT, null),
  TENANT_INIT(Form.FLAG, Use.SUBMIT, null);

  /** The requests. Each takes the options of those before it, and some more. */
  public enum Use {
    UNDO,
    MIGRATE,
    SUBMIT
  }

  /** How a value is written. */
  public enum Form {
    FLAG(""),
    DURATION("D"),
    POSITIVE_DURATION("D"),
    MODE("MODE"),
    ID("ID"),
    TIME("TIME"),
    TARGETS("NAME"),
    COUNT("N"),
    SCRIPT("FILE");

    /** What stands for it in a command's help. */
    public final String label;

    Form(String label) {
      this.label = label;
    }

    public boolean isDuration() {
      return this == DURATION || this == POSITIVE_DURATION;
    }
  }

  public final Form form;

  /** Null if no flag is made from this row. */
  public final @Nullable String description;

  private final Use least;

  SubmitOption(Form form, Use least, @Nullable String description) {
    this.form = form;
    this.least = least;
    this.description = description;
  }

  public boolean appliesTo(Use use) {
    return use.compareTo(least) >= 0;
  }

  /** Whether someone must be there after the command has ended. A new option has to say. */
  public boolean needsAServer() {
    return switch (this) {
      case HOLD, URGENT, AT, CANARY, CANARY_TENANTS -> true;
      case COMMIT,
          LOCK_TIMEOUT,
          LOCK_BUDGET,
          RETRY_FOR,
          STATEMENT_TIMEOUT,
          AWAIT_REPLICAS,
          REPLICA_TIMEOUT,
          REQUIRE_ALL,
          ONLINE,
          SHARED,
          STEPS,
          RESUME,
          AFTER,
          DRY_RUN,
          UNDO,
          LEAVE_OUT_FAILED,
          TENANT_BATCH,
          TENANT_BASE,
          TENANT_INIT ->
          false;
    };
  }

  public String flag() {
    return "--" + Texts.word(this);
  }

  public String field() {
    StringBuilder field = new StringBuilder();
    for (String word : Texts.word(this).split("-", -1)) {
      field.append(
          field.isEmpty() ? word : Character.toUpperCase(word.charAt(0)) + word.substring(1));
    }
    return field.toString();
  }
}
