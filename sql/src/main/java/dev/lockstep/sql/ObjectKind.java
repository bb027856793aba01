package dev.lockstep.sql;

import java.util.EnumMap;
import java.util.Locale;
import java.util.Map;

/**
 * The kinds of object that SQL names. Where one's words begin another's, the longer comes first.
 */
public enum ObjectKind {
  TABLE,
  INDEX,
  VIEW,
  MATERIALIZED_VIEW,
  FOREIGN_TABLE,
  SEQUENCE,
  COLUMN,
  CONSTRAINT,
  TRIGGER,
  POLICY,
  RULE,
  STATISTICS,
  TYPE,
  DOMAIN,
  FUNCTION,
  PROCEDURE,
  ROUTINE,
  AGGREGATE,
  OPERATOR_CLASS,
  OPERATOR_FAMILY,
  OPERATOR,
  CAST,
  COLLATION,
  CONVERSION,
  TEXT_SEARCH_CONFIGURATION,
  TEXT_SEARCH_DICTIONARY,
  TEXT_SEARCH_PARSER,
  TEXT_SEARCH_TEMPLATE,
  SCHEMA,
  EXTENSION,
  LANGUAGE,
  TRANSFORM,
  ACCESS_METHOD,
  EVENT_TRIGGER,
  FOREIGN_DATA_WRAPPER,
  SERVER,
  USER_MAPPING,
  PUBLICATION,
  SUBSCRIPTION,
  LARGE_OBJECT,
  DATABASE,
  TABLESPACE,
  ROLE,
  PARAMETER;

  private static final Map<ObjectKind, String[]> KEYWORDS = new EnumMap<>(ObjectKind.class);

  static {
    for (ObjectKind kind : values()) {
      KEYWORDS.put(kind, kind.words().split(" ", -1));
    }
  }

  public String words() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  /** Whether it belongs to the instance, and not to one database. */
  public boolean isOfInstance() {
    return this == DATABASE || this == TABLESPACE || this == ROLE || this == PARAMETER;
  }

  /** Whether a query can read it. */
  public boolean isRelation() {
    return this == TABLE || this == VIEW || this == MATERIALIZED_VIEW || this == FOREIGN_TABLE;
  }

  public boolean isRoutine() {
    return this == FUNCTION || this == PROCEDURE || this == ROUTINE || this == AGGREGATE;
  }

  /** Whether SQL names it by its types, and not by a word. */
  public boolean isNameless() {
    return this == CAST || this == OPERATOR || this == TRANSFORM;
  }

  boolean isOnTable() {
    return this == CONSTRAINT || this == TRIGGER || this == POLICY || this == RULE;
  }

  static ObjectKind read(Cursor in) {
    // A role may be called "mapping".
    if (!in.sees("user", "mapping", "for")
        && !in.sees("user", "mapping", "if")
        && in.takeAny("user", "group")) {
      return ROLE;
    }
    if (in.take("foreign", "server")) {
      return SERVER;
    }
    in.take("procedural");
    for (Map.Entry<ObjectKind, String[]> kind : KEYWORDS.entrySet()) {
      if (in.take(kind.getValue())) {
        return kind.getKey();
      }
    }
    throw new Cursor.Unreadable();
  }
}
