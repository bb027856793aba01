package dev.lockstep.scratch;

import java.net.URL;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToIntFunction;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The environment of the user's command, in which whatever names a database names the scratch one.
 */
final class CommandVariables {
  private static final String MAIN = "DATABASE_URL";

  private static final Pattern URL =
      Pattern.compile("(?i)(jdbc:)?((?:postgres|postgis|pgsql)[\\w+]*)://[^\\s\"']*");

  /** libpq's own form, and those of PDO and .NET. */
  private static final Pattern KEYWORDS =
      Pattern.compile(
          "(?is)(?=.*\\b(?:host|hostaddr|server)\\s*=).*\\b(?:dbname|database|user|username|password)\\s*=.*");

  private static final Pattern PART =
      Pattern.compile(
          "(?i)(?:.*_)?(?:DB|DATABASE|POSTGRES|POSTGRESQL|PG|RDS)_+(HOST|HOSTNAME|PORT|USER|USERNAME|PASS|PASSWORD|NAME|DB|DATABASE)");

  /** Those of libpq, and no others that begin like them, such as a key for PGP. */
  private static final Pattern LIBPQ =
      Pattern.compile(
          "PG(HOST|HOSTADDR|PORT|DATABASE|USER|PASSWORD|PASSFILE|SERVICE|SERVICEFILE|SYSCONFDIR|OPTIONS|APPNAME|TZ|DATESTYLE|CLUSTER|CHANNELBINDING|TARGETSESSIONATTRS|LOADBALANCEHOSTS|(SSL|GSS|REQUIRE|KRB).*)");

  /**
   * These are set even if the user has not set them, because they then outrank those of a .env
   * file.
   */
  private static final List<String> USUAL =
      Stream.of("DB_", "DATABASE_", "POSTGRES_")
          .flatMap(
              prefix ->
                  Stream.of(
                          "HOST", "PORT", "USER", "USERNAME", "PASSWORD", "NAME", "DB", "DATABASE")
                      .map(prefix::concat))
          .toList();

  private CommandVariables() {}

  /**
   * {@code empty} is a file with nothing in it, which stands for the user's files of passwords and
   * services. {@code ports} gives one for each database that the user's variables name, by the
   * first such variable.
   */
  static Map<String, String> of(
      Map<String, String> own, ScratchServer server, ToIntFunction<String> ports, Path empty) {
    String name = ScratchDatabase.NAME;
    String host = server.address().getHostString();
    Map<String, String> variables = new TreeMap<>();
    int port = ports.applyAsInt(MAIN);
    Map<String, Integer> places = new HashMap<>();
    URL.matcher(own.getOrDefault(MAIN, ""))
        .results()
        .forEach(found -> places.put(place(found), port));
    Map<String, String> given = new TreeMap<>(own);
    USUAL.forEach(variable -> given.putIfAbsent(variable, ""));
    given.forEach(
        (variable, value) -> {
          Matcher url = URL.matcher(value);
          Matcher part = PART.matcher(variable);
          if (variable.startsWith("LOCKSTEP_")
              || LIBPQ.matcher(variable).matches()
              || KEYWORDS.matcher(URL.matcher(value).replaceAll("")).matches()) {
            return;
          }
          if (url.find()) {
            variables.put(
                variable,
                url.replaceAll(
                    found ->
                        redirected(
                            found,
                            server,
                            places.computeIfAbsent(
                                place(found), other -> ports.applyAsInt(variable)))));
          } else if (part.matches()) {
            variables.put(
                variable,
                switch (part.group(1).toUpperCase(Locale.ROOT)) {
                  case "HOST", "HOSTNAME" -> host;
                  case "PORT" ->
                      String.valueOf(USUAL.contains(variable) ? port : ports.applyAsInt(variable));
                  case "PASS", "PASSWORD" -> server.password();
                  default -> name;
                });
          } else {
            variables.put(variable, value);
          }
        });
    // One that is set keeps its scheme, which may name a driver.
    if (!URL.matcher(variables.getOrDefault(MAIN, "")).matches()) {
      variables.put(MAIN, server.url("postgresql", name, port, name));
    }
    variables.putAll(
        Map.of(
            "PGHOST",
            host,
            "PGPORT",
            String.valueOf(port),
            "PGDATABASE",
            name,
            "PGUSER",
            name,
            "PGPASSWORD",
            server.password(),
            "PGPASSFILE",
            empty.toString(),
            "PGSERVICEFILE",
            empty.toString(),
            "PGCLIENTENCODING",
            "UTF8"));
    // Otherwise the order of a set, and so of some statements, differs from run to run.
    variables.putIfAbsent("PYTHONHASHSEED", "0");
    // A preloader of Rails's that runs already would keep its own database.
    variables.put("DISABLE_SPRING", "1");
    variables.put("LOCKSTEP_CAPTURE", "1");
    return variables;
  }

  /** The host, port and database of a URL. */
  private static String place(MatchResult url) {
    return url.group().replaceFirst("^.*?://([^/]*@)?", "").replaceFirst("\\?.*", "");
  }

  private static String redirected(MatchResult url, ScratchServer server, int port) {
    String name = ScratchDatabase.NAME;
    return url.group(1) == null
        ? server.url(url.group(2), name, port, name)
        : "jdbc:postgresql://%s:%d/%s?user=%s&password=%s"
            .formatted(server.address().getHostString(), port, name, name, server.password());
  }
}
