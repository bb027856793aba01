package dev.lockstep.sql;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Refused;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A line that begins with a backslash. */
public record PsqlCommand(String text, int start, int line) implements Lexer.Piece {
  /** Commands that mean nothing here: Lockstep always stops on an error, and reads only UTF-8. */
  private static final Pattern IGNORED =
      Pattern.compile(
          "\\\\(?:(?:un)?restrict\\s.*|set\\s+ON_ERROR_STOP\\s+(?i:on|true|1);?|encoding\\s+(?i:utf-?8|sql_ascii))");

  /**
   * They only shape psql's output. A backslash or backtick outside quotes would begin another
   * command.
   */
  private static final Pattern ABOUT_OUTPUT =
      Pattern.compile(
          "\\\\(?:q?echo|warn|timing|pset|x|t|a|set\\s+(?:ECHO|QUIET|VERBOSITY|SHOW_CONTEXT))(?:[\\s;](?:[^\\\\`']++|'(?:[^\\\\']++|\\\\.)*+(?:'|$))*+)?");

  /** The forms that people write, and the one that pg_dump writes for an unusual name. */
  private static final Pattern CONNECT =
      Pattern.compile(
          "\\\\c(?:onnect)?\\s+(?:-reuse-previous=on\\s+\"dbname='(?<dumped>.+)'\"|\"(?<quoted>(?:[^\"]++|\"\")++)\""
              + "|'(?<string>[^']+)'|(?<bare>[^\\s;\"'=]+))\\s*;*");

  /** The command without its arguments, which may hold a password. */
  String name() {
    String name = text.split("[\\s;]", 2)[0];
    return name.substring(0, Math.min(name.length(), 40));
  }

  public boolean isIgnored() {
    return IGNORED.matcher(text).matches() || ABOUT_OUTPUT.matcher(text).matches();
  }

  /** The database that this command connects to. psql does not fold its case. */
  public String database() {
    if (!name().equals("\\c") && !name().equals("\\connect")) {
      throw new Refused(
          line,
          "unknown psql command "
              + name()
              + "; a script may use only \\connect, into a database that it creates, and commands that only print, such as \\echo");
    }
    Matcher connect = CONNECT.matcher(text);
    if (!connect.matches()) {
      throw new Refused(
          line,
          "\\connect takes a database's name and nothing else; the role and host are the node's");
    }
    if (connect.group("dumped") != null) {
      return connect.group("dumped").replace("\"\"", "\"").replaceAll("\\\\(.)", "$1");
    }
    if (connect.group("quoted") != null) {
      return connect.group("quoted").replace("\"\"", "\"");
    }
    return requireNonNullElse(connect.group("string"), connect.group("bare"));
  }
}
