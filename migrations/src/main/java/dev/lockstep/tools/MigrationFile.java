package dev.lockstep.tools;

import java.nio.file.Path;

/**
 * One migration as it lies in a folder: a file, or a part of one. {@code version} is in its tool's
 * normal spelling, and {@code key} is its identity in the fleet's history. It is late if its {@code
 * rank} sorts below an applied one's; what may run more than once has no rank.
 */
public record MigrationFile(
    Role role, String version, String key, String name, String rank, Path path, Content content) {
  /** What it is for. */
  public enum Role {
    VERSIONED(""),
    REPEATABLE("repeatable "),
    /** Stands in for the versions up to its own, on a fleet that has none of them. */
    BASELINE("baseline "),
    /** Not SQL. It may later be replaced by SQL of the same version. */
    CODE(""),
    /** Runs before or after the migrations of a run. */
    CALLBACK("callback "),
    /** Creates the schema of {@code --schema}, and has the history remember it. */
    SCHEMA("setting ");

    private final String prefix;

    Role(String prefix) {
      this.prefix = prefix;
    }

    public String key(String version) {
      return prefix + version;
    }

    public boolean hasKey(String key) {
      return key.startsWith(prefix);
    }

    /** Whether users count it among their migrations. */
    public boolean isMigration() {
      return this != CALLBACK && this != SCHEMA;
    }
  }

  /** Whether it runs once, in its version's place. */
  public boolean isVersioned() {
    return role == Role.VERSIONED || role == Role.CODE;
  }

  public MigrationFile withRank(String other) {
    return new MigrationFile(role, version, key, name, other, path, content);
  }

  public MigrationFile withKey(String other) {
    return new MigrationFile(role, version, other, name, rank, path, content);
  }
}
