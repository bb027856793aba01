package dev.lockstep.document;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Completes the commands that Lockstep's own words name, so that they reach the fleet that their
 * reader means.
 */
public final class Commands {
  public static final Commands AS_WRITTEN = new Commands("", "");

  private static final String DEFAULT_FLEET = "default";

  private final String flags;
  private final String ofFleet;

  private Commands(String way, String ofFleet) {
    this.ofFleet = ofFleet;
    flags = way + ofFleet;
  }

  public static Commands of(String fleet) {
    return new Commands("", fleet.equals(DEFAULT_FLEET) ? "" : " --fleet " + fleet);
  }

  /** With the flag that leads to the fleet, such as {@code --config}. */
  public Commands through(String flag, String value) {
    return new Commands(" " + flag + " " + quote(value), ofFleet);
  }

  /** For a run that was given its nodes one by one. Their URLs are not repeated. */
  public Commands throughNodes() {
    return new Commands(" --node ...", ofFleet);
  }

  /** One that a server has completed gets only what it lacks. */
  public String complete(String words) {
    return flags.isEmpty() || !words.contains("lockstep ")
        ? words
        : Pattern.compile(
                "(?<![\\w./-])(lockstep (?:node (?:add|pause|resume|remove|set-url)|tenant (?:list|add|remove|base|init)|backfill (?:pause|resume)"
                    + "|nodes|status|wait|list|cancel|approve|replay|drift|doctor|migrate|undo|submit))(?![\\w-]| --help)(?:"
                    + Pattern.quote(flags)
                    + "|"
                    + Pattern.quote(ofFleet)
                    + ")?")
            .matcher(words)
            .replaceAll("$1" + Matcher.quoteReplacement(flags));
  }

  /** As one word of a shell's. */
  public static String quote(String word) {
    return word.matches("[\\w/.][\\w./:@=-]*") ? word : "'" + word.replace("'", "'\\''") + "'";
  }
}
