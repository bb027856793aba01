package dev.lockstep.shadow;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.session.Diagnosis;
import java.sql.SQLException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.util.ServerErrorMessage;

/**
 * A table has proved unfit to be copied. Whether that refuses the script is for the caller to say.
 */
public final class Unfit extends SQLException {
  private static final long serialVersionUID = 1;

  /** As the script spells it. */
  public final String table;

  public final transient List<Obstacle> obstacles;

  Unfit(String table, List<Obstacle> obstacles) {
    super(obstacles.get(0).what(), "0A000");
    this.table = table;
    this.obstacles = obstacles;
  }

  Unfit(String table, String what, @Nullable String wayOn) {
    this(table, List.of(new Obstacle(what, wayOn)));
  }

  static void requireNone(String table, List<Obstacle> obstacles) throws Unfit {
    if (!obstacles.isEmpty()) {
      throw new Unfit(table, obstacles);
    }
  }

  /**
   * An error of Lockstep's own statements about a definition or a privilege is an obstacle that no
   * list had. Any other stays what it is.
   */
  static SQLException from(String table, SQLException error, @Nullable String wayOn) {
    ServerErrorMessage server = Diagnosis.serverMessage(error);
    if (server == null || !requireNonNullElse(error.getSQLState(), "").matches("(42|2B|0A|3F).*")) {
      return error;
    }
    return new Unfit(
        table,
        "PostgreSQL refuses a part of the copy: "
            + server.getMessage()
            + (server.getDetail() == null ? "" : " (" + server.getDetail() + ")"),
        wayOn);
  }
}
