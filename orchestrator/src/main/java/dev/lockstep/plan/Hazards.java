package dev.lockstep.plan;

import dev.lockstep.events.Secrets;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * Finds hazards from a script's text alone. What the script itself has created has no rows and no
 * clients yet.
 */
public final class Hazards {
  private static final Set<String> VOLATILE =
      Set.of(
          "random",
          "random_normal",
          "gen_random_uuid",
          "uuid_generate_v1",
          "uuid_generate_v1mc",
          "uuid_generate_v4",
          "uuidv4",
          "uuidv7",
          "gen_random_bytes",
          "clock_timestamp",
          "timeofday");
  private static final String[] NAMED_BY_CLIENTS = {
    "table", "view", "type", "domain", "schema", "sequence", "function", "procedure", "database"
  };
  private static final Set<String> CLOCKS =
      Set.of("now", "transaction_timestamp", "statement_timestamp");
  private static final Set<String> CLOCK_WORDS =
      Set.of("current_timestamp", "current_date", "current_time", "localtime", "localtimestamp");
  private static final Pattern WRITES =
      Pattern.compile(
          "(?i)\\b(insert\\s+into|update(\\s+\\S+){1,4}\\s+set|delete\\s+from|merge\\s+into)\\b");
  private static final Pattern VARIES =
      Pattern.compile(
          "(?i)\\b(("
              + String.join("|", VOLATILE)
              + "|"
              + String.join("|", CLOCKS)
              + ")\\s*\\(|("
              + String.join("|", CLOCK_WORDS)
              + ")\\b)");
  private static final Pattern HASHED =
      Pattern.compile("(?i)password\\s+'(SCRAM-SHA-256\\$[^']*|md5[0-9a-f]{32})'");
  private static final Pattern GIVES_PASSWORD =
      Pattern.compile("(?i)password\\s*(e?'|\\$|%L)|'[^']{0,500}password\\s*=|://");

  private static final String CONTRACT =
      "Deploy clients that no longer use it first, and make this change in a later release.";

  private final List<Hazard> found = new ArrayList<>();
  private final Set<String> created = new HashSet<>();

  private Hazards() {}

  /** The script must be one that the planner accepts. */
  public static List<Hazard> of(String script) {
    Hazards hazards = new Hazards();
    Lexer lexer = new Lexer(script);
    boolean inNewDatabase = false;
    for (Lexer.Piece piece = lexer.next(); piece != null; piece = lexer.next()) {
      inNewDatabase |= piece instanceof PsqlCommand command && !command.isIgnored();
      if (piece instanceof Sql sql) {
        hazards.lookAtValues(sql);
        if (!inNewDatabase) {
          hazards.lookAtSchema(sql);
        }
      }
    }
    return hazards.found;
  }

  static boolean callsVolatile(Sql sql, int position) {
    return VOLATILE.contains(sql.value(position))
        && sql.isName(position)
        && sql.is(position + 1, "(");
  }

  private void lookAtValues(Sql sql) {
    String text = sql.text(0, sql.size());
    String unhashed = HASHED.matcher(text).replaceAll("");
    boolean aboutLogins = !sql.isAny(0, "insert", "update", "delete", "comment", "copy");
    if (aboutLogins
        && !Secrets.mask(unhashed).equals(unhashed)
        && GIVES_PASSWORD.matcher(unhashed).find()) {
      add(
          Hazard.Type.PLAIN_PASSWORD,
          sql,
          "a password in plain text stays in Kafka for ever, and may reach the servers' logs",
          "Give a role a SCRAM-SHA-256 verifier instead, or set the password outside Lockstep.");
    }
    boolean writes =
        sql.isAny(0, "insert", "update", "delete", "merge")
            || (sql.is(0, "with") && WRITES.matcher(text).find())
            || (sql.is(0, "create")
                && sql.isAny(sql.findOutside("table"), "table")
                && sql.findOutside("as") > 0
                && !sql.isAny(1, "function", "or"));
    boolean varies =
        writes
            && IntStream.range(0, sql.size())
                .anyMatch(
                    i ->
                        callsVolatile(sql, i)
                            || (sql.has(i, Token.Type.WORD)
                                && (CLOCK_WORDS.contains(sql.value(i))
                                    || (CLOCKS.contains(sql.value(i)) && sql.is(i + 1, "(")))));
    if (varies || (sql.is(0, "do") && WRITES.matcher(text).find() && VARIES.matcher(text).find())) {
      add(
          Hazard.Type.NONDETERMINISTIC_DML,
          sql,
          "it uses the clock or a random value, so each node writes other rows, and so does a node that catches up later",
          "Write the value as a literal.");
    }
  }

  private void lookAtSchema(Sql sql) {
    int index = sql.is(1, "unique") ? 2 : 1;
    if (sql.is(0, "create") && sql.is(index, "index")) {
      int on = sql.findOutside("on");
      if (!sql.is(index + 1, "concurrently") && !sql.is(on + 1, "only") && isOld(sql, on + 1)) {
        add(
            Hazard.Type.BLOCKING_INDEX,
            sql,
            "building this index blocks writes to " + sql.qualifiedName(on + 1) + " on every node",
            "Use CREATE INDEX CONCURRENTLY, which Lockstep stages and commits atomically.");
      }
    } else if (sql.is(0, "create")) {
      noteCreated(sql);
    } else if (sql.is(0, "reindex") && !Heads.reindexesConcurrently(sql)) {
      add(
          Hazard.Type.BLOCKING_INDEX,
          sql,
          "REINDEX blocks writes, and most reads, while it runs",
          "Use REINDEX ... CONCURRENTLY.");
    } else if (sql.is(0, "refresh", "materialized", "view")
        && !sql.is(3, "concurrently")
        && isOld(sql, 3)) {
      add(
          Hazard.Type.TABLE_REWRITE,
          sql,
          "it blocks reads of " + sql.qualifiedName(3) + " while it runs",
          "Use REFRESH MATERIALIZED VIEW CONCURRENTLY.");
    } else if (sql.is(0, "cluster") || (sql.is(0, "vacuum") && sql.find("full") > 0)) {
      add(
          Hazard.Type.TABLE_REWRITE,
          sql,
          "it rewrites the table and blocks all access meanwhile",
          "Use plain VACUUM, or a tool such as pg_repack.");
    } else if (sql.is(0, "drop")) {
      lookAtDrop(sql);
    } else if (sql.is(0, "alter")) {
      lookAtAlter(sql);
    }
  }

  /** With IF NOT EXISTS too, since a script says that mostly of what is new. */
  private void noteCreated(Sql sql) {
    int kind = sql.is(1, "or", "replace") ? 3 : 1;
    while (sql.isAny(
        kind, "global", "local", "temp", "temporary", "unlogged", "materialized", "recursive")) {
      kind++;
    }
    if (sql.isAny(kind, NAMED_BY_CLIENTS)) {
      String name = sql.qualifiedName(kind + (sql.is(kind + 1, "if", "not", "exists") ? 4 : 1));
      if (!sql.is(1, "or")) {
        created.add(name);
      }
      // Clients never see a view or function gone that the same transaction makes again.
      String dropped = dropping(sql.value(kind), name);
      if (sql.isAny(kind, "view", "function", "procedure")) {
        found.removeIf(hazard -> hazard.message().equals(dropped));
      }
    }
  }

  private void lookAtDrop(Sql sql) {
    int kind = kindAt(sql);
    int name = nameAt(sql);
    if (sql.isAny(kind, NAMED_BY_CLIENTS)
        && (isOld(sql, name)
            || IntStream.range(name, sql.size())
                .anyMatch(i -> sql.isOutside(i, ",") && isOld(sql, i + 1)))) {
      add(
          Hazard.Type.BREAKS_CLIENTS,
          sql,
          dropping(sql.value(kind), sql.qualifiedName(name)),
          CONTRACT);
    }
  }

  private static String dropping(String kind, String name) {
    return "dropping " + kind + " " + name + " breaks the clients that use it";
  }

  private void lookAtAlter(Sql sql) {
    int kind = kindAt(sql);
    int name = nameAt(sql);
    int rename = sql.findOutside("rename");
    boolean renames =
        rename > 0
            && (rename == sql.afterQualifiedName(name) || sql.is(rename - 1, ")"))
            && !sql.is(rename + 1, "constraint");
    if (!isOld(sql, name)) {
      if (sql.is(rename, "rename", "to")) {
        created.add(sql.qualifiedName(rename + 2));
      }
    } else if (sql.isAny(kind, NAMED_BY_CLIENTS)
        && (renames || sql.findOutside("set", "schema") > 0)) {
      add(
          Hazard.Type.BREAKS_CLIENTS,
          sql,
          "a rename of or in "
              + sql.qualifiedName(name)
              + " breaks the clients that use the old name",
          "Add the new name beside the old one, such as by a view or a second column, move the clients, and then drop the old one.");
    } else if (sql.is(kind, "table")) {
      new TableHazards(sql, sql.qualifiedName(name), created, found)
          .look(sql.afterQualifiedName(name));
    } else if (sql.is(kind, "domain")
        && (sql.findOutside("set", "not", "null") > 0
            || (sql.findOutside("add") > 0 && sql.findOutside("not", "valid") < 0))) {
      add(
          Hazard.Type.SCAN_UNDER_LOCK,
          sql,
          "it scans every column of domain "
              + sql.qualifiedName(name)
              + " and blocks writes meanwhile",
          TableHazards.VALIDATE_LATER);
    }
  }

  /** In a DROP or an ALTER. */
  private static int kindAt(Sql sql) {
    return sql.isAny(1, "materialized", "foreign") ? 2 : 1;
  }

  private static int nameAt(Sql sql) {
    int name = kindAt(sql) + (sql.is(kindAt(sql) + 1, "if", "exists") ? 3 : 1);
    return name + (sql.is(name, "only") ? 1 : 0);
  }

  private boolean isOld(Sql sql, int name) {
    return !created.contains(sql.qualifiedName(name));
  }

  private void add(Hazard.Type type, Sql sql, String message, String safer) {
    found.add(new Hazard(type, sql.line(), message, safer));
  }
}
