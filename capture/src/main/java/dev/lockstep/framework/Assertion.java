package dev.lockstep.framework;

import dev.lockstep.input.Quoting;
import java.util.Map;

/** The statements with which a file makes sure that a target is as the scratch database was. */
public final class Assertion {
  private Assertion() {}

  /** Each condition is a fault, and has its message. */
  public static String failingIf(Map<String, String> faults) {
    StringBuilder body = new StringBuilder(" BEGIN\n");
    faults.forEach(
        (condition, message) ->
            body.append(
                "  IF %s THEN\n    RAISE EXCEPTION %s;\n  END IF;\n"
                    .formatted(condition, Quoting.literal(message.replace("%", "%%")))));
    String code = body + "END ";
    return "DO " + (code.contains("$") ? Quoting.dollars(code) : "$$" + code + "$$") + ";";
  }
}
