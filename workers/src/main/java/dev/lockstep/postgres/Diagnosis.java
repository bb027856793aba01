package dev.lockstep.postgres;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Secrets;
import dev.lockstep.events.Texts;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.Treatment;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Turns an exception into a failure: whose fault it is, where in the script, and what to do. */
public final class Diagnosis {

  private static final int TEXT_LENGTH = 1000;

  /** An error's context is translated, but for such names; its first number is the line. */
  private static final Pattern COPY_LINE =
      Pattern.compile("(?m)^(?=[^\"\\n]*COPY).*?(?<![\\w$])(\\d{1,9})(?![\\w$])");

  private static final Pattern BLOCK_LINE =
      Pattern.compile("(?m)^(?=.*inline_code_block)\\D*(\\d{1,9})");

  private static final Pattern GENERATED =
      Pattern.compile("lockstep_(?:tmp|old)_[0-9a-f]+_\\d+_(\\d{1,6})(?:_[0-9a-f]{6})?(?:_part)?");
  private static final String STEPS = "Use --steps to run the script as a chain of atomic steps.";

  private Diagnosis() {}

  /** PostgreSQL's own message, or else the driver's, on one line. */
  public static String message(SQLException error) {
    ServerErrorMessage server = serverMessage(error);
    return requireNonNullElse(
        server == null ? error.getMessage() : server.getMessage(), "unknown error");
  }

  /** Where in PostgreSQL's source the error was raised. */
  static String origin(SQLException error) {
    ServerErrorMessage server = serverMessage(error);
    return server == null ? "" : server.getFile() + ":" + server.getLine();
  }

  static Failure of(SQLException error, String node, Watch watch) {
    ServerErrorMessage server = serverMessage(error);
    String state = requireNonNullElse(error.getSQLState(), "");
    Failure failure =
        new Failure(
            cause(error, state, watch),
            message(error),
            node,
            error.getSQLState(),
            null,
            null,
            null,
            null,
            null);
    if (server != null) {
      failure.setDetail(server.getDetail());
      failure.setHint(server.getHint());
    } else if (error instanceof Objected objected) {
      failure.setHint(objected.hint);
    }
    if (state.equals("55P03") || (state.equals("57014") && watch.reason() == Watch.Reason.LOCK)) {
      failure.setCause(Cause.BLOCKED);
      failure.setSqlstate("55P03");
      failure.setMessage(
          state.equals("55P03") ? failure.getMessage() : "canceling statement due to lock timeout");
      failure.setBlocker(watch.blocker());
    } else if (state.equals("57014") && watch.reason() == Watch.Reason.CLIENTS) {
      failure.setCause(Cause.SCRIPT);
      failure.setSqlstate("55006");
      failure.setMessage("the database is being accessed by other users");
      failure.setBlocker(watch.blocker());
    }
    return failure;
  }

  static Failure of(SQLException error, Run run) {
    Failure failure = of(error, run.identity.node(), run.watch);
    failure.setHint(Optional.ofNullable(hint(failure, run)).orElse(failure.getHint()));
    String sql = run.isAtStatement() ? run.text() : "";
    if (run.isAtStatement()) {
      locate(failure, serverMessage(error), run);
    }
    UnaryOperator<String> tidy =
        text -> Texts.clip(Secrets.maskAbout(sql, withUsersNames(text, run)), TEXT_LENGTH);
    failure.setMessage(tidy.apply(failure.getMessage()));
    failure.setDetail(Optional.ofNullable(failure.getDetail()).map(tidy).orElse(null));
    failure.setHint(Optional.ofNullable(failure.getHint()).map(tidy).orElse(null));
    return failure;
  }

  private static Cause cause(SQLException error, String state, Watch watch) {
    if (error instanceof Objected objected) {
      return objected.cause;
    }
    boolean passing =
        (state.equals("57014") && !watch.timedOut(error))
            || Set.of("40001", "40P01", "53300", "57P01", "57P02", "57P03").contains(state)
            || (state.startsWith("08") && serverMessage(error) == null)
            // PostgreSQL does not translate an internal error.
            || (state.equals("XX000") && message(error).startsWith("tuple concurrently"));
    return passing ? Cause.TRANSIENT : Cause.SCRIPT;
  }

  private static void locate(Failure failure, @Nullable ServerErrorMessage server, Run run) {
    Statement statement = run.statement();
    String where = server == null ? "" : requireNonNullElse(server.getWhere(), "");
    String sent = run.sent();
    CopyData data = statement.getData();
    Matcher row = COPY_LINE.matcher(where);
    Matcher block = BLOCK_LINE.matcher(where);
    String text = run.text();
    int first = statement.getLine();
    int skipped = 0;
    if (data != null && row.find()) {
      text = run.job.work().getSql().substring(data.getStart(), data.getEnd());
      first = data.getLine();
      skipped = Integer.parseInt(row.group(1)) - 1;
    } else if (server != null && server.getPosition() > 0 && !sent.isEmpty()) {
      int characters = Math.min(server.getPosition() - 1, sent.codePointCount(0, sent.length()));
      skipped = lineBreaks(sent.substring(0, sent.offsetByCodePoints(0, characters)));
    } else if (block.find() && text.indexOf('$') > 0) {
      skipped =
          lineBreaks(text.substring(0, text.indexOf('$'))) + Integer.parseInt(block.group(1)) - 1;
    }
    failure.setLine(first + skipped);
    failure.setSource(Texts.line(text, skipped).orElse(null));
  }

  private static @Nullable String hint(Failure failure, Run run) {
    boolean inside = run.isAtStatement() && run.statement().getTreatment() == Treatment.STAGED;
    if ((failure.getMessage() + failure.getDetail()).contains(Identity.TOMBSTONE)) {
      return "What this script drops stays until after the commit. " + STEPS;
    }
    return switch (requireNonNullElse(failure.getSqlstate(), "")) {
      case "55P04" ->
          "A new enum value can be used only after its transaction has committed. " + STEPS;
      case "25001" ->
          "The script runs as one READ COMMITTED transaction, and PostgreSQL does not allow this inside it. For a partitioned table, name its partitions.";
      case "55006" ->
          run.options().getDryRun()
                  && run.isAtStatement()
                  && run.statement().getKind() == Kind.DROP_DATABASE
                  && run.target().getForce()
              ? "A dry run does not end clients, as the real one would."
              : null;
      case "3F000" ->
          "If the node's URL names a schema, create that first, or give it to migrate as --schema.";
      case "2D000" ->
          "Lockstep runs it inside a transaction, so a block or procedure cannot commit by itself.";
      case "42704" ->
          inside && run.followsChanges()
              ? "This runs before the script's transaction, so a role that the script creates is not there yet. "
                  + STEPS
              : null;
      default -> null;
    };
  }

  private static String withUsersNames(String text, Run run) {
    return GENERATED
        .matcher(text)
        .replaceAll(
            found -> {
              int position = Integer.parseInt(found.group(1));
              Target target =
                  position < run.statements().size()
                      ? run.statements().get(position).getTarget()
                      : null;
              return Matcher.quoteReplacement(
                  target == null || target.getName().isEmpty() ? found.group() : target.getName());
            });
  }

  static int lineBreaks(String text) {
    return (int) (text + " ").lines().count() - 1;
  }

  private static @Nullable ServerErrorMessage serverMessage(SQLException error) {
    return error instanceof PSQLException psql ? psql.getServerErrorMessage() : null;
  }
}
