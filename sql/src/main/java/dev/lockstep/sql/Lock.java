package dev.lockstep.sql;

/** The modes in which PostgreSQL locks a table for a change, from the weakest. */
public enum Lock {
  ROW_EXCLUSIVE,
  SHARE_UPDATE_EXCLUSIVE,
  SHARE,
  SHARE_ROW_EXCLUSIVE,
  EXCLUSIVE,
  ACCESS_EXCLUSIVE;

  public boolean blocksWrites() {
    return compareTo(SHARE) >= 0;
  }

  /** As SQL spells it. */
  public String words() {
    return name().replace('_', ' ');
  }

  public String blocked() {
    return this == ACCESS_EXCLUSIVE ? "all access" : "writes";
  }

  public static Lock stronger(Lock one, Lock other) {
    return one.compareTo(other) >= 0 ? one : other;
  }
}
