package dev.lockstep.tools;

import java.nio.file.Path;

/**
 * The SQL of a migration, which begins at {@code firstLine} of its file. What does not run is
 * blanked out, so that lines keep their numbers. {@code plain} is the same without what Lockstep
 * has wrapped around it.
 */
public record Body(Path path, int firstLine, String sql, String plain, boolean noTransaction) {
  public Body(Path path, String sql, boolean noTransaction) {
    this(path, 1, sql, sql, noTransaction);
  }

  public Body followedBy(String more) {
    return new Body(path, firstLine, sql + more, plain + more, noTransaction);
  }

  static String blank(String text) {
    return text.replaceAll("[^\\r\\n]+", "");
  }

  static int lineAt(String text, int offset) {
    return (int) (text.substring(0, offset) + " ").lines().count();
  }
}
