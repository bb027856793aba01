package dev.lockstep.sql;

import dev.lockstep.input.Secrets;
import java.util.regex.Pattern;

/** Finds a password by the patterns that mask one, since it may stand inside any string. */
public final class Passwords {
  private static final Pattern HASHED =
      Pattern.compile("(?i)password\\s+'(SCRAM-SHA-256\\$[^']*|md5[0-9a-f]{32})'");
  private static final Pattern GIVEN =
      Pattern.compile("(?i)password\\s*(e?'|\\$|%L)|'[^']{0,500}password\\s*=|://");

  private Passwords() {}

  /** Whether a statement that can be about logins has one that is not hashed. */
  public static boolean hasPlain(Sql sql) {
    Command command = sql.command();
    if (command instanceof Definition.Annotate
        || command instanceof RowCommand.Copy
        || (command instanceof Query query && !query.writes().isEmpty())) {
      return false;
    }
    String unhashed = HASHED.matcher(sql.text()).replaceAll("");
    return !Secrets.mask(unhashed).equals(unhashed) && GIVEN.matcher(unhashed).find();
  }
}
