package dev.lockstep.input;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Refusal;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A request that cannot be done as it is, such as a script that cannot be atomic. Nothing has run.
 */
public final class Refused extends Problem {
  private final Objection objection;
  private final @Nullable Integer line;

  public Refused(Objection objection, @Nullable Integer line, String message) {
    super(message);
    this.objection = objection;
    this.line = line;
  }

  public Refused(int line, String message) {
    this(Objection.INVALID, line, message);
  }

  public Refused(Objection objection, String message) {
    this(objection, null, message);
  }

  public Refused(Refusal refusal) {
    this(refusal.getObjection(), refusal.getLine(), refusal.getMessage());
  }

  public static Refused invalid(String message) {
    return new Refused(Objection.INVALID, message);
  }

  /** Takes any {@link Problem} of the reading for the sender's fault. */
  public static <T> T unlessValid(Supplier<T> reading) {
    try {
      return reading.get();
    } catch (Refused e) {
      throw e;
    } catch (Problem e) {
      throw invalid(requireNonNull(e.getMessage()));
    }
  }

  public Refusal refusal() {
    return new Refusal(objection, requireNonNull(getMessage()), line, List.of());
  }
}
