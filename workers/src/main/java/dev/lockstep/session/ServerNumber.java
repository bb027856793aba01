package dev.lockstep.session;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Problem;
import java.sql.SQLException;

/**
 * The random number that the fences on one server hold, and that pg_locks shows across databases.
 *
 * <p>A fence keeps a number only if, holding it, it sees no other; so two that differ cannot both
 * be kept. A kept number is marked and comes first. Otherwise a crowd that has begun with a lower
 * one would pass that among itself for ever.
 */
public final class ServerNumber {
  public static final int HELD = Fence.FENCE + 2;
  private static final int KEPT = Fence.FENCE + 10;

  private static final String NUMBERS =
      ("SELECT objid::int FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 2 AND classid IN (%d, %d)"
              + " GROUP BY 1 ORDER BY max(classid::int) DESC, 1")
          .formatted(HELD, KEPT);

  private ServerNumber() {}

  static int agreeOn(Db db, int proposal) throws SQLException {
    for (int attempt = 0; attempt < 200; attempt++) {
      int number = db.first(NUMBERS, row -> row.getInt(1)).orElse(proposal);
      if (db.texts("SELECT pg_advisory_lock_shared(?, ?); " + NUMBERS, HELD, number).size() == 1) {
        db.exists("SELECT pg_advisory_lock_shared(?, ?)", KEPT, number);
        return number;
      }
      db.texts("SELECT pg_advisory_unlock_shared(?, ?), pg_sleep(random() / 50)", HELD, number);
    }
    throw new Problem("cannot agree with the other nodes of this instance on its identity");
  }
}
