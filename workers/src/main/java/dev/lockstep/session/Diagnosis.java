package dev.lockstep.session;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import java.sql.SQLException;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Turns an exception into a failure, and says whose fault it is. */
public final class Diagnosis {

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

  public static Failure of(SQLException error, String node, Watch watch) {
    ServerErrorMessage server = serverMessage(error);
    String state = requireNonNullElse(error.getSQLState(), "");
    Failure failure =
        Failure.newBuilder()
            .setCause(cause(error, state, watch))
            .setMessage(message(error))
            .setNode(node)
            .setSqlstate(error.getSQLState())
            .build();
    if (server != null) {
      failure.setDetail(server.getDetail());
      failure.setHint(server.getHint());
    } else if (error instanceof RaisedError raised) {
      failure.setHint(raised.hint);
    }
    // Any script's error can quote a row or a definition that holds a secret.
    UnaryOperator<String> hide =
        error instanceof RaisedError && state.isEmpty() ? text -> text : watch.secrets()::hideParts;
    failure.setMessage(hide.apply(failure.getMessage()));
    failure.setDetail(Optional.ofNullable(failure.getDetail()).map(hide).orElse(null));
    failure.setHint(Optional.ofNullable(failure.getHint()).map(hide).orElse(null));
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

  private static Cause cause(SQLException error, String state, Watch watch) {
    if (error instanceof RaisedError raised) {
      return raised.cause;
    }
    boolean passing =
        (state.equals("57014") && !watch.timedOut(error))
            || Set.of("40001", "40P01", "53300", "57P01", "57P02", "57P03", "57P05").contains(state)
            || (state.startsWith("08") && serverMessage(error) == null)
            // PostgreSQL does not translate an internal error.
            || (state.equals("XX000") && message(error).startsWith("tuple concurrently"));
    return passing ? Cause.TRANSIENT : Cause.SCRIPT;
  }

  public static @Nullable ServerErrorMessage serverMessage(SQLException error) {
    return error instanceof PSQLException psql ? psql.getServerErrorMessage() : null;
  }
}
