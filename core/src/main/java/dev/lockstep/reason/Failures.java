package dev.lockstep.reason;

import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Makes and describes failures. */
public final class Failures {

  private Failures() {}

  public static Failure of(Cause cause, @Nullable String node, String message) {
    return Failure.newBuilder().setCause(cause).setMessage(message).setNode(node).build();
  }

  /**
   * One line: the node, the tenant, the line, the SQLSTATE and the message, as far as they are
   * known.
   */
  public static String describe(Failure failure) {
    StringJoiner where = new StringJoiner(", ", "", ": ").setEmptyValue("");
    if (failure.getNode() != null) {
      where.add("node " + failure.getNode());
    }
    if (failure.getTenant() != null) {
      where.add("tenant " + failure.getTenant());
    }
    if (failure.getLine() != null) {
      where.add("line " + failure.getLine());
    }
    if (failure.getSqlstate() != null) {
      where.add("SQLSTATE " + failure.getSqlstate());
    }
    return where + failure.getMessage();
  }

  /** Without its node and tenant, for a text that stands beside them. */
  public static String describeAlone(Failure failure) {
    return describe(Failure.newBuilder(failure).setNode(null).setTenant(null).build());
  }

  /** Some words about a failure, and whoever was in the way. */
  public static String withBlocker(String words, Failure failure) {
    return failure.getBlocker() == null ? words : words + "; blocked by " + failure.getBlocker();
  }
}
