package dev.lockstep.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The queries of catalog.sql, with the words in braces spelled out. */
public final class CatalogQueries {
  /** Stands where a query can be given a further condition on its schemas. */
  static final String SCOPE = "/* scope */";

  private static final Pattern WORD = Pattern.compile("\\{(\\w+)([^{}]*)}");
  private static final Pattern ARGUMENT = Pattern.compile("\\(.*\\)|\\S+");

  private static final Map<String, String> MEANINGS =
      Map.of(
          "namespaces",
          "(SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'lockstep') AND nspname !~ '^lockstep_(new|tmp|old)_' "
              + SCOPE
              + ")",
          "relations",
          "(SELECT r.tableoid, r.* FROM pg_class r WHERE r.relnamespace IN {namespaces} AND {final r.relname} AND {own pg_class r.oid})",
          "final",
          "%1$s !~ '^~?lockstep_(tmp|old)_'",
          "own",
          "%2$s NOT IN (SELECT objid FROM pg_depend WHERE classid = '%1$s'::regclass AND refclassid = 'pg_extension'::regclass AND deptype = 'e')",
          "owner",
          "(CASE WHEN %1$s = 0 THEN 'PUBLIC' WHEN pg_get_userbyid(%1$s) = ANY ((SELECT current_setting('lockstep.roles'))::name[]) THEN '<the worker''s role>' ELSE pg_get_userbyid(%1$s)::text END)",
          "comment",
          "(SELECT description FROM pg_description WHERE objoid = %2$s AND classoid = '%1$s'::regclass AND objsubid = %3$s)",
          "sorted",
          "(SELECT string_agg(o, ', ' ORDER BY o COLLATE \"C\") FROM unnest(%1$s) o)",
          "settable",
          "(SELECT string_agg(o, ', ' ORDER BY o COLLATE \"C\") FROM unnest(%1$s) o WHERE o ~ '^n_distinct(_inherited)?=')",
          "grants",
          """
          (CASE WHEN NOT (%1$s <@ acldefault(%2$s::"char", %3$s) AND acldefault(%2$s::"char", %3$s) <@ %1$s) THEN coalesce((
            SELECT string_agg(line, '; ' ORDER BY line COLLATE "C") FROM (
              SELECT CASE WHEN grantee = %3$s THEN '<the owner>' ELSE {owner grantee} END || ': '
                || string_agg(DISTINCT privilege_type || CASE WHEN is_grantable THEN '*' ELSE '' END, ', ')
              FROM aclexplode(CASE WHEN cardinality(%1$s) > 0 THEN %1$s END) GROUP BY grantee) lines (line)), 'none') END)
          """);

  private static final Pattern SINCE_15 = Pattern.compile("(?s)/\\* 15 \\*/.*?/\\* end \\*/");

  private static final List<String> ALL =
      Stream.of(resource(CatalogQueries.class, "catalog.sql").split(";\\R"))
          .filter(query -> !query.isBlank())
          .map(CatalogQueries::expand)
          .toList();

  private CatalogQueries() {}

  static List<String> forVersion(int major) {
    return ALL.stream().map(query -> forVersion(query, major)).toList();
  }

  /** Without the parts that are marked as needing a later version of PostgreSQL. */
  public static String forVersion(String query, int major) {
    return major >= 15 ? query : SINCE_15.matcher(query).replaceAll("");
  }

  public static String expand(String query) {
    return WORD.matcher(query)
        .replaceAll(
            word ->
                Matcher.quoteReplacement(
                    expand(
                        requireNonNull(MEANINGS.get(word.group(1)))
                            .formatted(
                                ARGUMENT
                                    .matcher(word.group(2))
                                    .results()
                                    .map(argument -> argument.group())
                                    .toArray()))));
  }

  /** A file of SQL beside a class, without the lines that are comments. */
  public static String resource(Class<?> beside, String name) {
    try (InputStream in = requireNonNull(beside.getResourceAsStream(name))) {
      return new String(in.readAllBytes(), UTF_8).replaceAll("(?m)^ *--.*$", "");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
