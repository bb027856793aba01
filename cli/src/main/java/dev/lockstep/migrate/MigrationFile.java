package dev.lockstep.migrate;

import java.nio.file.Path;

/**
 * One migration as it lies in a directory. {@code version} is in its normal spelling; for a
 * repeatable one it is the description. {@code noTransaction} is set by a file that lies beside it.
 */
public record MigrationFile(
    Convention convention,
    Role role,
    String version,
    String name,
    Path path,
    boolean noTransaction) {
  /** What a file is for. */
  public enum Role {
    VERSIONED,
    REPEATABLE,
    BASELINE,
    CODE
  }

  /** A Go or Java migration may later be replaced by SQL of the same version. */
  public String key() {
    return (role == Role.REPEATABLE ? "repeatable " : role == Role.BASELINE ? "baseline " : "")
        + version;
  }

  /** Stands for a version that has been applied, and whose file is not at hand. */
  static MigrationFile absent(Convention convention, String version) {
    return new MigrationFile(
        convention, Role.CODE, version, "version " + version, Path.of(""), false);
  }

  public String rank() {
    return role == Role.REPEATABLE ? "" : convention.rank(version);
  }

  /**
   * Whether a user means this one by a version, a file's name, or the stamp that a Prisma folder
   * begins with.
   */
  boolean isCalled(String text) {
    return name.equals(text)
        || (role != Role.REPEATABLE && convention.normal(text).filter(version::equals).isPresent())
        || (convention == Convention.PRISMA && name.startsWith(text + "_"));
  }
}
