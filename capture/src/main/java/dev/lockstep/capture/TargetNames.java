package dev.lockstep.capture;

import dev.lockstep.scratch.ScratchDatabase;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Sql;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The names that only the scratch database has: its own, and its tenant's. A file must have
 * neither.
 */
record TargetNames(@Nullable String tenant) {
  Sql unqualified(Sql sql) {
    return tenant == null ? sql : ClientSql.withoutQualifier(sql, tenant);
  }

  /** Whether the statement only makes sure that the tenant's schema is there. */
  boolean isMadeBy(Sql sql) {
    return sql.command() instanceof Definition.Create create
        && create.ifNotExists()
        && create.thing().kind() == ObjectKind.SCHEMA
        && create.thing().name().last().equals(tenant);
  }

  void check(Draft draft) {
    for (Draft.Line line : List.copyOf(draft.lines)) {
      if (line.judgement() instanceof Judgement.Refuse) {
        continue;
      }
      String text = line.statement().text() + " " + line.settings().values();
      if (text.contains(ScratchDatabase.NAME)) {
        draft.refuse(
            line.statement(),
            "it uses the name of the scratch database or of its role, and a target has others");
      } else if (tenant != null && mentions(text, tenant)) {
        draft.refuse(
            line.statement(),
            "it uses the name of the tenant, "
                + tenant
                + ", which every other tenant would get too; in SQL, current_schema gives each its own");
      } else if (tenant != null && line.settings().containsKey("search_path")) {
        draft.refuse(
            line.statement(),
            "it sets the search path to "
                + line.settings().get("search_path")
                + ", which leads out of the tenant");
      }
    }
  }

  /** Also as a part of a longer name, such as an index's. */
  static boolean mentions(String text, String name) {
    return text.contains(name)
        && Pattern.compile("(?<![\\p{L}\\d])" + Pattern.quote(name) + "(?![\\p{L}\\d])")
            .matcher(text)
            .find();
  }
}
