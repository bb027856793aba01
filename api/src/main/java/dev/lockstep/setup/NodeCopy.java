package dev.lockstep.setup;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.EmptyLedger;
import dev.lockstep.probe.MemberDump;
import dev.lockstep.request.Hosts;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Span;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Loads a member's dump into an empty database, as the role of that database's worker. */
public final class NodeCopy {
  private NodeCopy() {}

  public static void fill(String node, NodeUrl url, Hosts.Dumping source, Ignored ignored) {
    try (Db db = url.connect()) {
      db.execute("SET search_path = ''; SET idle_session_timeout = 0");
      Optional<String> content =
          EmptyLedger.isEmpty(db)
              ? Catalog.contents(db).stream().findFirst()
              : Optional.of("a ledger");
      if (content.isPresent()) {
        throw new Problem(
            "the database of node "
                + node
                + " is not empty: it has "
                + content.get()
                + ". If an earlier node add --from has filled it, give --adopt in the place of --from");
      }
      load(node, db, source.dump(), ignored);
    } catch (SQLException e) {
      throw new Problem("node " + node + ": " + Diagnosis.message(e), e);
    }
  }

  private static void load(String node, Db db, MemberDump.Script dump, Ignored ignored)
      throws SQLException {
    db.execute("BEGIN");
    if (!EmptyLedger.drop(db)) {
      throw new Problem(
          "a worker is at the database of node "
              + node
              + "; check the URL, and stop that worker until the copy is made");
    }
    Set<String> published = Set.copyOf(db.texts("SELECT pubname FROM pg_catalog.pg_publication"));
    for (Sql sql : (Iterable<Sql>) Lexer.statements(dump.sql())::iterator) {
      CopyData data = sql.data();
      try {
        if (data != null) {
          db.copyIn(sql.text(), dump.sql().substring(data.getStart(), data.getEnd()));
        } else if (isWanted(sql, db)
            && publication(sql)
                .filter(name -> published.contains(name) || ignored.covers("publication", name, ""))
                .isEmpty()) {
          db.send(asOwnRole(sql, dump.role()));
        }
      } catch (SQLException e) {
        throw new Problem(
            "the dump does not load into node "
                + node
                + ": "
                + db.secrets.hideParts(
                    Secrets.mask(
                        Diagnosis.message(e)
                            + ", at "
                            + Texts.clip(sql.text().lines().findFirst().orElse(""), 60)))
                + publication(sql)
                    .map(
                        name ->
                            "; to leave that publication out, give --ignore 'publication:"
                                + name
                                + "'")
                    .orElse(""),
            e);
      }
    }
    db.execute("COMMIT");
  }

  /** The one that a statement is about. Some take a superuser, who may have made them already. */
  private static Optional<String> publication(Sql sql) {
    return sql.effects()
        .things()
        .filter(thing -> thing.kind() == ObjectKind.PUBLICATION)
        .map(thing -> thing.name().last())
        .findFirst();
  }

  /**
   * A newer pg_dump makes a setting that older servers lack. An extension has its comment already,
   * and may have another owner.
   */
  private static boolean isWanted(Sql sql, Db db) {
    return !(sql.command() instanceof SessionCommand.Setting setting
            && setting.name().equals("transaction_timeout")
            && db.majorVersion() < 17)
        && !(sql.command() instanceof Definition.Annotate comment
            && comment.thing().kind() == ObjectKind.EXTENSION);
  }

  /**
   * Nodes may log in under different roles. What the member's worker owns or is granted goes to
   * this node's.
   */
  private static String asOwnRole(Sql sql, String role) {
    StringBuilder text = new StringBuilder(sql.text());
    List<Sql.Use> roles = sql.roles();
    for (int i = roles.size() - 1; i >= 0; i--) {
      Span place = roles.get(i).place();
      if (roles.get(i).name().equals(role)) {
        text.replace(place.start() - sql.start(), place.end() - sql.start(), "SESSION_USER");
      }
    }
    return text.toString();
  }
}
