package dev.lockstep.wire;

import dev.lockstep.sql.SessionCommand;
import java.util.ArrayList;
import java.util.List;

/** Follows a session's transactions and savepoints, to tell which statements last. */
final class OpenTransaction {
  private final Recording recording;
  private final List<Sent> statements = new ArrayList<>();
  private int number;
  private boolean inBlock;
  private boolean failed;

  OpenTransaction(Recording recording) {
    this.recording = recording;
    number = recording.transactions++;
  }

  void add(Sent sent) {
    inBlock |= sent.sql.command() instanceof SessionCommand.Begin;
    sent.transaction = number;
    sent.inBlock = inBlock;
    recording.statements.add(sent);
    statements.add(sent);
  }

  /** The tag of a COMMIT that could not commit is ROLLBACK. */
  void succeeded(Sent sent, String tag) {
    if (sent.sql.command() instanceof SessionCommand.RollbackTo back) {
      SessionCommand savepoint = new SessionCommand.Savepoint(back.name());
      statements.subList(lastOf(savepoint) + 1, statements.size()).clear();
      failed = false;
    } else if (sent.sql.command() instanceof SessionCommand.Release release) {
      // A later savepoint hides an earlier one of its name only until it is released.
      statements
          .subList(lastOf(new SessionCommand.Savepoint(release.name())), statements.size())
          .removeIf(each -> each.sql.command() instanceof SessionCommand.Savepoint);
    } else if (tag.equals("COMMIT") || tag.equals("ROLLBACK")) {
      failed |= tag.equals("ROLLBACK");
      end();
      inBlock = sent.sql.names().contains("chain") && !sent.sql.names().contains("no");
    }
  }

  private int lastOf(SessionCommand savepoint) {
    int position = statements.size() - 1;
    while (!statements.get(position).sql.command().equals(savepoint)) {
      position--;
    }
    return position;
  }

  void failed() {
    failed = true;
  }

  /** PostgreSQL has said that no transaction is open. */
  void end() {
    if (!failed) {
      statements.forEach(sent -> sent.fate = Sent.Fate.COMMITTED);
    }
    statements.clear();
    number = recording.transactions++;
    inBlock = false;
    failed = false;
  }
}
