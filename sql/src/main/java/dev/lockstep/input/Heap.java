package dev.lockstep.input;

import dev.lockstep.schemas.Objection;
import java.util.Optional;

/**
 * Which scripts a server has the memory for. Running out would stop it, and again at each start.
 */
public final class Heap {
  private static final long MIB = 1 << 20;

  /**
   * These three are measured with the broker and the workers in the same process, and rounded up.
   */
  private static final long BASE = 112 * MIB;

  private static final long PER_CHARACTER = 16;
  private static final long PER_STATEMENT = 450;

  /** Whatever has started at all can hold this much more. */
  private static final long TRIFLE = 2 * MIB;

  private Heap() {}

  /** Why this process cannot hold the script. Every semicolon counts as a statement. */
  public static Optional<String> objection(String script) {
    return objection(script.length(), script.chars().filter(c -> c == ';').count());
  }

  /** Past the stated limits a script is refused for those. */
  public static Optional<String> objection(long characters, long statements) {
    long cost =
        PER_CHARACTER * Math.min(characters, Limits.SCRIPT_BYTES)
            + PER_STATEMENT * Math.min(statements, Limits.STATEMENTS);
    long heap = Runtime.getRuntime().maxMemory();
    if (cost <= TRIFLE || BASE + cost <= heap) {
      return Optional.empty();
    }
    // Java keeps a few hundredths of -Xmx for itself.
    long needed = ((BASE + cost) * 21 / 20 / (16 * MIB) + 1) * 16;
    return Optional.of(
        "the server's heap of "
            + heap / MIB
            + " MiB is too small for this script; split the script, or start the server with LOCKSTEP_JAVA_OPTS=-Xmx"
            + needed
            + "m");
  }

  /** Returns the script, if there is the memory to plan and run it. */
  public static String require(String script) {
    objection(script)
        .ifPresent(
            why -> {
              throw new Refused(Objection.TOO_LARGE, why);
            });
    return script;
  }
}
