package dev.lockstep.api;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FailureReportBuilder;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.tools.FilesRefused;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A call has not succeeded. Its message says why, and what to do. No password is in it. */
public final class LockstepException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** What has become of the call. */
  public enum Kind {
    /** The settings, the files or the nodes do not fit, and no file has run. */
    REFUSED,
    /**
     * A file has failed and is rolled back on every node, or a node or a tenant could not catch up.
     */
    FAILED,
    /** A node has not answered. The next call first settles whatever this one has left. */
    UNREACHABLE,
    /**
     * The thread was interrupted, and still is. What was running is cancelled, unless it had
     * committed.
     */
    INTERRUPTED
  }

  private final Kind kind;
  private final @Nullable String node;
  private final @Nullable String tenant;
  private final @Nullable String file;
  private final @Nullable Integer line;
  private final @Nullable String sqlState;
  private final List<String> applied;

  private LockstepException(
      Kind kind, String message, @Nullable FailureReport failure, @Nullable List<String> applied) {
    super(Hearing.COMMANDS.complete(message));
    this.kind = kind;
    node = failure == null ? null : failure.node();
    tenant = failure == null ? null : failure.tenant();
    file = failure == null ? null : failure.file();
    line = failure == null ? null : failure.line();
    sqlState = failure == null ? null : failure.sqlstate();
    this.applied = List.copyOf(requireNonNullElse(applied, List.of()));
  }

  static LockstepException of(Problem problem) {
    Stop stop = Stop.of(problem);
    FailureReport failure =
        problem instanceof FilesRefused files
            ? FailureReportBuilder.builder()
                .message("")
                .file(files.faults.get(0).path().toString())
                .line(files.faults.get(0).line())
                .build()
            : stop.failure();
    return new LockstepException(
        kindOf(stop.exit()), String.valueOf(stop.getMessage()), failure, null);
  }

  static LockstepException of(int exit, dev.lockstep.flow.MigrateResult report, String words) {
    return new LockstepException(
        kindOf(exit),
        words,
        report.error() instanceof FailureReport failure ? failure : null,
        report.applied());
  }

  static LockstepException leftBehind(
      List<TenantsReport.Entry> tenants, dev.lockstep.flow.MigrateResult report) {
    TenantsReport.Entry first = tenants.get(0);
    return new LockstepException(
        Kind.FAILED,
        "the run has left "
            + Texts.count(tenants.size(), "tenant")
            + " behind, such as "
            + first.name()
            + " of node "
            + first.node()
            + ". "
            + Output.cell(first.note()),
        FailureReportBuilder.builder().message("").node(first.node()).tenant(first.name()).build(),
        report.applied());
  }

  static LockstepException interrupted(Problem cause) {
    LockstepException error =
        new LockstepException(
            Kind.INTERRUPTED,
            "the thread was interrupted, so what had not committed is cancelled",
            null,
            null);
    error.initCause(cause);
    return error;
  }

  private static Kind kindOf(int exit) {
    return exit == Exit.REFUSED
        ? Kind.REFUSED
        : exit == Exit.NO_ANSWER ? Kind.UNREACHABLE : Kind.FAILED;
  }

  /** What has become of the call. */
  public Kind kind() {
    return kind;
  }

  /** The node on which it has failed, or null. */
  public @Nullable String node() {
    return node;
  }

  /** The tenant in which it has failed, or null. */
  public @Nullable String tenant() {
    return tenant;
  }

  /** The path of the file at fault, or null. */
  public @Nullable String file() {
    return file;
  }

  /** The line of that file, from 1, or null. */
  public @Nullable Integer line() {
    return line;
  }

  /** PostgreSQL's code for the error, or null if PostgreSQL has raised none. */
  public @Nullable String sqlState() {
    return sqlState;
  }

  /** The files that this migrate had applied before one failed. They stay applied. */
  public List<String> applied() {
    return applied;
  }
}
