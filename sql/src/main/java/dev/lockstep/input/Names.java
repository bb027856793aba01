package dev.lockstep.input;

import java.util.regex.Pattern;

/** The rules for names. Those of fleets and nodes go into gids and URLs unescaped. */
public final class Names {
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9_.-]{0,62}");

  private Names() {}

  public static boolean isValid(String name) {
    return NAME.matcher(name).matches();
  }

  /**
   * Returns the name of a fleet or node, if it is valid. The message never repeats it: it may be a
   * misplaced URL.
   */
  public static String require(String kind, String name) {
    if (!isValid(name)) {
      throw new Problem(
          "a "
              + kind
              + "'s name has 1 to 63 letters, digits, '_', '.' or '-', and starts with a letter or digit");
    }
    return name;
  }
}
