package dev.lockstep.hazard;

import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Something that Lockstep would run, but that may hurt a running application. It is {@code allowed}
 * if a comment above its statement says so.
 */
public record Hazard(
    Type type, int line, String message, Advice advice, @Nullable Impact impact, boolean allowed) {
  /** The kinds that {@code --fail-on} takes. */
  public enum Type {
    BLOCKING_INDEX,
    SCAN_UNDER_LOCK,
    TYPE_CHANGE,
    TABLE_REWRITE,
    BLOCKING_DROP,
    WHOLE_TABLE_UPDATE,
    DATA_LOSS,
    BREAKS_CLIENTS,
    REQUIRED_COLUMN,
    NONDETERMINISTIC_DML,
    PLAIN_PASSWORD,
    UNKNOWN_STATEMENT;

    public String word() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** In any letter case. */
    public static Optional<Type> named(String word) {
      return Stream.of(values())
          .filter(type -> type.word().equalsIgnoreCase(word.strip()))
          .findFirst();
    }

    public static String all() {
      return Stream.of(values()).map(Type::word).collect(Collectors.joining(", "));
    }
  }

  /** What a statement does with a table's rows. "May" is for what the text cannot tell. */
  public enum Work {
    NONE,
    MAY_SCAN,
    SCAN,
    MAY_REWRITE,
    REWRITE
  }

  /**
   * What a statement does to one table.
   *
   * @param lock the strongest that the transaction then holds on the table
   * @param sized the relations whose size decides how long it takes
   * @param indirect whether it hurts only through the locks of earlier statements
   */
  public record Impact(Name table, Lock lock, Work work, List<Name> sized, boolean indirect) {}

  /** Whether it blocks the application for longer the bigger its table is. */
  public boolean growsWithTable() {
    return impact != null
        && EnumSet.of(
                Type.BLOCKING_INDEX,
                Type.SCAN_UNDER_LOCK,
                Type.TYPE_CHANGE,
                Type.TABLE_REWRITE,
                Type.WHOLE_TABLE_UPDATE)
            .contains(type);
  }
}
