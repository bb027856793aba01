package dev.lockstep.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Digests;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.schemas.Objection;
import java.util.regex.Pattern;

/** What is known of a script from its text alone, without a plan. */
public final class ScriptText {
  private static final Pattern ONLINE =
      Pattern.compile("(?i)--[ \\t]*lockstep[ \\t]*:[ \\t]*online\\b");

  private static final Pattern SHARED =
      Pattern.compile("(?i)--[ \\t]*lockstep[ \\t]*:[ \\t]*shared\\b");

  /** One unknown word, with no more than could follow "batch". A sentence is left alone. */
  private static final Pattern MISSPELT =
      Pattern.compile(
          "(?im)--[ \\t]*lockstep[ \\t]*:[ \\t]*(?!(allow|batch|inexact|online|shared)\\b)[a-z]++([ \\t]+(\\d+|continue|restart)){0,2}[ \\t]*$");

  private ScriptText() {}

  /** Whether a comment in the script stands for {@code --online}. */
  public static boolean saysOnline(String script) {
    return !Lexer.comments(script, ONLINE).isEmpty();
  }

  /** Whether a comment in the script stands for {@code --shared}. */
  public static boolean saysShared(String script) {
    return !Lexer.comments(script, SHARED).isEmpty();
  }

  /** Equal for two texts that differ only in line ends or a byte order mark. */
  public static String digest(String text) {
    return Digests.of(text.substring(text.startsWith("\uFEFF") ? 1 : 0).replace("\r\n", "\n"), 32);
  }

  public static void check(String script) {
    if (script.length() > Limits.SCRIPT_BYTES
        || script.getBytes(UTF_8).length > Limits.SCRIPT_BYTES) {
      throw new Refused(Objection.TOO_LARGE, null, Limits.SCRIPT_TOO_LARGE);
    }
    int nul = script.indexOf('\0');
    if (nul >= 0) {
      throw new Refused(
          (int) script.substring(0, nul + 1).lines().count(),
          "the script holds a NUL character; if it is UTF-16, save it as UTF-8");
    }
  }

  /**
   * A comment that looks like one of Lockstep's and is none would be ignored, and its script run
   * otherwise than is meant.
   */
  public static void refuseMisspeltComments(String script) {
    for (Lexer.Comment comment : Lexer.comments(script, MISSPELT)) {
      throw new Refused(
          comment.line(),
          "Lockstep does not know this comment; after \"lockstep:\" comes allow, batch, inexact, online or shared");
    }
  }
}
