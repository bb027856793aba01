package dev.lockstep.backfill;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Term;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;

/**
 * Recognises a DELETE that reads, of a table to which it cascades, only the rows that refer to the
 * row at hand. What one batch deletes there, no later batch would have read.
 */
final class OwnChildren {

  private static final String REACHED =
      """
      WITH RECURSIVE cascades AS (SELECT * FROM pg_catalog.pg_constraint WHERE contype = 'f' AND confdeltype = 'c' AND conparentid = 0),
        reached (id) AS (SELECT ?::bigint::oid UNION SELECT conrelid FROM cascades JOIN reached ON confrelid = id)
      """;

  /** The columns of the cascade that reaches a table, if there is only one. */
  private static final String CASCADE =
      REACHED
          + """
      , ways AS (SELECT * FROM cascades WHERE conrelid = ?::bigint::oid AND confrelid IN (TABLE reached))
      SELECT child.attname, parent.attname, EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = conrelid AND attname = parent.attname)
      FROM ways, ROWS FROM (pg_catalog.unnest(conkey), pg_catalog.unnest(confkey)) pair (referring, referred), pg_catalog.pg_attribute child, pg_catalog.pg_attribute parent
      WHERE confrelid = ?::bigint::oid AND (SELECT pg_catalog.count(*) FROM ways) = 1
        AND (child.attrelid, child.attnum, parent.attrelid, parent.attnum) = (conrelid, referring, confrelid, referred)
      """;

  /** The bodies of the triggers that the cascades fire. One in another language is empty. */
  private static final String TRIGGERS =
      REACHED
          + """
      SELECT DISTINCT CASE lanname WHEN 'plpgsql' THEN prosrc ELSE '' END
      FROM reached JOIN pg_catalog.pg_trigger ON tgrelid = id OR tgrelid IN (SELECT relid FROM pg_catalog.pg_partition_tree(id))
      JOIN pg_catalog.pg_proc p ON p.oid = tgfoid JOIN pg_catalog.pg_language l ON l.oid = prolang
      WHERE NOT tgisinternal AND tgtype & 8 > 0 AND tgenabled <> 'D' AND tgname !~ '^lockstep_tmp_'
      """;

  /** {@code ambiguous} is whether the child has a column of the parent's name too. */
  private record Pair(String child, String parent, boolean ambiguous) {}

  private OwnChildren() {}

  /** {@code source} is one of the statement's own, and names {@code child}. */
  static boolean areAllItReads(
      Db db, Table parent, RangedWrite write, Query.Source source, Table child)
      throws SQLException {
    String own = write.write().alias();
    List<Query.Source> sources = write.query().sources();
    if (write.write().verb() != Query.Verb.DELETE
        || sources.stream().anyMatch(each -> each.alias().equals(own))) {
      return false;
    }
    List<Pair> pairs =
        db.list(
            CASCADE,
            row -> new Pair(row.getString(1), row.getString(2), row.getBoolean(3)),
            parent.oid(),
            child.oid(),
            parent.oid());
    boolean joined =
        sources.stream().filter(each -> each.alias().equals(source.alias())).count() == 1;
    for (Pair pair : pairs) {
      List<String> referring = List.of(source.alias(), pair.child());
      List<String> referred = List.of(own, pair.parent());
      boolean mayBeBare = !pair.ambiguous() && sources.size() == 1;
      Set<List<String>> key =
          mayBeBare ? Set.of(referred, List.of(pair.parent())) : Set.of(referred);
      if (!equates(source.filter(), Set.of(referring, List.of(pair.child())), key)
          && !(joined && equates(write.write().terms(), Set.of(referring), key))) {
        return false;
      }
    }
    return !pairs.isEmpty()
        && db.texts(TRIGGERS, parent.oid()).stream()
            .allMatch(body -> !body.isEmpty() && deletesNothing(Reads.block(body)));
  }

  private static boolean deletesNothing(Sql trigger) {
    return Builtins.areAll(trigger.calls())
        && trigger
            .withBody()
            .allMatch(
                sql -> sql.command() instanceof Query || sql.command() instanceof RowCommand.Block)
        && trigger
            .writes()
            .allMatch(
                write -> write.verb() == Query.Verb.INSERT || write.verb() == Query.Verb.UPDATE);
  }

  private static boolean equates(List<Term> terms, Set<List<String>> one, Set<List<String>> other) {
    return terms.stream()
        .anyMatch(
            term -> {
              List<String> left =
                  term.table().isEmpty()
                      ? List.of(term.column())
                      : List.of(term.table(), term.column());
              return (one.contains(left) && other.contains(term.other()))
                  || (other.contains(left) && one.contains(term.other()));
            });
  }
}
