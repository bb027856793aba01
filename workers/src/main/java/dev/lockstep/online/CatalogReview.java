package dev.lockstep.online;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.hazard.Review;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Judges statements by the rules of {@code plan}, with this database's catalogs in the place of the
 * earlier files. So the two agree wherever those files tell the truth.
 */
public final class CatalogReview {
  private static final String DESCRIBE =
      CatalogQueries.resource(CatalogReview.class, "describe.sql");

  private final Db db;
  private final Review review = new Review();

  /** Once a name has been looked up, the statements tell what becomes of it. */
  private final Set<String> names = new HashSet<>();

  private final Set<String> functions = new HashSet<>();

  public CatalogReview(Db db) {
    this.db = db;
  }

  /** Takes the statement as having run. */
  public Review.Entry next(Sql sql, boolean underLock) throws SQLException {
    String[] unknown =
        sql
            .withBody()
            .flatMap(CatalogReview::named)
            .filter(name -> !name.isComputed() && name.parts().size() < 3)
            .map(Name::quoted)
            .toList()
            .stream()
            .filter(names::add)
            .toArray(String[]::new);
    String[] called =
        sql
            .clauses()
            .flatMap(Clause::expressions)
            .flatMap(each -> each.calls().stream())
            .map(Name::last)
            .toList()
            .stream()
            .filter(functions::add)
            .toArray(String[]::new);
    if (unknown.length + called.length > 0) {
      review.learn(
          String.join(
              ";\n", db.tryOut(() -> db.texts(DESCRIBE, unknown, called)).orElse(List.of())));
    }
    return review.next(sql, underLock);
  }

  private static Stream<Name> named(Sql sql) {
    Stream<Name> more = Stream.empty();
    if (sql.command() instanceof Query query) {
      more = query.sources().stream().map(Query.Source::table);
    } else if (sql.command() instanceof Definition.CreateFromQuery create) {
      more = create.query().sources().stream().map(Query.Source::table);
    } else if (sql.command() instanceof Definition.CreateTable table) {
      more = table.parents().stream();
    } else if (sql.command() instanceof Definition.AlterTable alter) {
      more =
          alter.clauses().stream()
              .flatMap(
                  clause ->
                      clause instanceof Clause.AddColumn add && !add.column().type().isBuiltIn()
                          ? Stream.of(add.column().type().name())
                          : clause.relative().stream());
    }
    return Stream.concat(sql.effects().names(), more);
  }
}
