package dev.lockstep.input;

/** Keeps users' text as text in the SQL that Lockstep writes around a migration. */
public final class Quoting {
  private Quoting() {}

  public static String name(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  public static String literal(String text) {
    // With a backslash, only this form means the same under every setting.
    return (text.contains("\\") ? "E'" : "'") + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }

  /** With a tag that the text does not hold, not even in part at its end. */
  public static String dollars(String text) {
    int number = 0;
    while (text.contains("$q" + number)) {
      number++;
    }
    return "$q" + number + "$" + text + "$q" + number + "$";
  }
}
