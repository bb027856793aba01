package dev.lockstep.plan;

import dev.lockstep.input.Limits;
import dev.lockstep.schemas.Statement;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The settings that a new step repeats, because it starts in a clean session and psql would not.
 */
final class CarriedSettings {
  private final List<Statement> session = new ArrayList<>();

  /** SET LOCALs since the script's last COMMIT. */
  private final List<Statement> local = new ArrayList<>();

  private final Map<String, Integer> savepoints = new HashMap<>();
  private long carriedText;

  void add(Statement setting, boolean isLocal) {
    (isLocal ? local : session).add(setting);
  }

  void endTransaction() {
    local.clear();
  }

  /** Takes note of a statement that is no setting. */
  void pass(Sql sql) {
    if (sql.command() instanceof SessionCommand.Savepoint savepoint) {
      savepoints.put(savepoint.name(), sql.start());
    } else if (sql.command() instanceof SessionCommand.RollbackTo rollback) {
      int since = savepoints.getOrDefault(rollback.name(), sql.start());
      for (List<Statement> settings : List.of(session, local)) {
        while (!settings.isEmpty() && settings.get(settings.size() - 1).getStart() > since) {
          settings.remove(settings.size() - 1);
        }
      }
    }
  }

  List<Statement> carry(int line) {
    List<Statement> carried =
        Stream.concat(session.stream(), local.stream())
            .sorted(Comparator.comparingInt(Statement::getStart))
            .toList();
    carriedText += carried.stream().mapToLong(s -> s.getEnd() - s.getStart()).sum();
    if (carriedText > Limits.SCRIPT_BYTES) {
      throw Planner.tooLarge(line, "8 MiB of settings repeated in its steps");
    }
    return carried;
  }
}
