package dev.lockstep.connection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Digests;
import dev.lockstep.input.Problem;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.sql.SQLException;
import java.text.NumberFormat;
import java.util.GregorianCalendar;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;
import org.postgresql.jdbcurlresolver.PgPassParser;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Where a node is, and how to log in. Neither its text nor its errors ever hold the password. */
public final class NodeUrl {
  private static final String HOST = "(?:[\\w.-]+|\\[[0-9a-fA-F:.]+\\])?(?::\\d{1,5})?";
  private static final Pattern FORM =
      Pattern.compile(
          "(?i)(?<jdbc>jdbc:)?postgres(?:ql)?://(?:(?<user>[^:/?#]*)(?::(?<password>[^/?#]*))?@)?"
              + "(?<hosts>"
              + HOST
              + "(?:,"
              + HOST
              + ")*)(?:/(?<database>[^?#@]*))?(?:\\?(?<query>[^#]*))?");

  /** libpq's names for what the driver calls otherwise. */
  private static final Map<String, String> SPELLINGS =
      Map.of(
          "connect_timeout",
          "connectTimeout",
          "application_name",
          "ApplicationName",
          "channel_binding",
          "channelBinding",
          "gssencmode",
          "gssEncMode",
          "sslnegotiation",
          "sslNegotiation",
          "target_session_attrs",
          "targetServerType");

  private final HostList hosts;
  private final String database;
  private final Properties properties;

  private final SecretValues secrets;
  private final @Nullable PasswordCommand passwordCommand;
  private final boolean serverless;

  private NodeUrl(
      HostList hosts,
      String database,
      Properties properties,
      SecretValues secrets,
      @Nullable PasswordCommand passwordCommand,
      boolean serverless) {
    this.hosts = hosts;
    this.database = database;
    this.properties = properties;
    this.secrets = secrets;
    this.passwordCommand = passwordCommand;
    this.serverless = serverless;
  }

  /**
   * Reads {@code postgres://}, {@code postgresql://}, {@code jdbc:postgresql://} or {@code
   * env:NAME}.
   */
  public static NodeUrl parse(String text, Map<String, String> environment) {
    String url = text.startsWith("env:") ? environment.get(text.substring(4)) : text;
    if (url == null) {
      throw new Problem(
          text.matches("env:\\w+")
              ? "the variable " + text.substring(4) + " is not set"
              : "env: takes a variable's name, not its value");
    }
    Matcher form = FORM.matcher(url.strip());
    if (!form.matches()) {
      throw new Problem(
          "the URL must look like postgres://user:password@host:5432/database; in a password, write @ as %40, / as %2F, # as %23, ? as %3F and % as %25");
    }
    Properties properties = new Properties();
    properties.putAll(
        Map.of(
            "ApplicationName",
            "lockstep",
            "connectTimeout",
            "5",
            "loginTimeout",
            "10",
            "tcpKeepAlive",
            "true"));
    Map.of(
            "PGUSER",
            "user",
            "PGPASSWORD",
            "password",
            "PGSSLMODE",
            "sslmode",
            "PGSSLROOTCERT",
            "sslrootcert")
        .forEach((variable, name) -> set(properties, name, environment.get(variable)));
    set(properties, "user", decode(form.group("user"), false));
    set(properties, "password", decode(form.group("password"), false));
    set(properties, "dbname", decode(form.group("database"), false));
    for (String parameter : requireNonNullElse(form.group("query"), "").split("&", -1)) {
      if (!parameter.isEmpty()) {
        readParameter(parameter, form.group("jdbc") != null, properties);
      }
    }
    properties.putIfAbsent("user", System.getProperty("user.name"));
    RootCertificates.apply(properties, environment);
    // The protocol depends on these.
    properties.putAll(
        Map.of(
            "preferQueryMode",
            "extended",
            "autosave",
            "never",
            "prepareThreshold",
            "0",
            "socketTimeout",
            "0",
            // Only queries of the catalog are kept prepared, and a swap must not plan them again.
            "flushCacheOnDdl",
            "false",
            "assumeMinServerVersion",
            "14"));
    NodeUrl parsed =
        new NodeUrl(
            HostList.read(
                form.group("hosts"),
                properties.getProperty("host"),
                properties.getProperty("port")),
            properties.getProperty("dbname", properties.getProperty("user")),
            properties,
            new SecretValues(environment),
            null,
            false);
    if (parsed.toString().toLowerCase(Locale.ROOT).contains("password=")) {
      throw new Problem("the URL's parameters must begin with ? and be joined by &");
    }
    if (Driver.parseURL(jdbc(parsed.hosts.toString(), parsed.database), properties) == null) {
      throw new Problem("the URL's host or port is not valid");
    }
    return parsed;
  }

  private static void readParameter(String parameter, boolean jdbc, Properties properties) {
    String[] pair = parameter.split("=", 2);
    String name = SPELLINGS.getOrDefault(pair[0], pair[0]);
    if (pair.length == 2
        && !pair[1].isEmpty()
        && ToolParameters.read(name, requireNonNull(decode(pair[1], jdbc)), properties)) {
      return;
    }
    if (pair.length < 2
        || (PGProperty.forName(name) == null && !Set.of("host", "port", "dbname").contains(name))) {
      // After a password with a bare & in it, the name would be part of that password.
      boolean safe =
          pair.length == 2
              && !properties.containsKey("passwordParameter")
              && !pair[1].contains("@");
      throw new Problem("the URL has an unknown parameter" + (safe ? ": " + name : ""));
    }
    String value = decode(pair[1], jdbc);
    set(
        properties,
        name,
        name.equals("targetServerType") && "read-write".equals(value) ? "primary" : value);
    if (name.endsWith("password")) {
      properties.put("passwordParameter", "");
    }
  }

  private static void set(Properties properties, String name, @Nullable String value) {
    if (value != null && !value.isEmpty()) {
      properties.put(name, value);
    }
  }

  private static @Nullable String decode(@Nullable String text, boolean plusIsSpace) {
    try {
      return text == null
          ? null
          : URLDecoder.decode(plusIsSpace ? text : text.replace("+", "%2B"), UTF_8);
    } catch (IllegalArgumentException e) {
      throw new Problem("the URL has a % that begins no escape; write % as %25");
    }
  }

  /**
   * With a login that is given apart, as a connection pool takes it. The URL's own counts where one
   * is null.
   */
  public NodeUrl withLogin(@Nullable String user, @Nullable String password) {
    Properties login = new Properties();
    login.putAll(properties);
    set(login, "user", user);
    set(login, "password", password);
    return new NodeUrl(hosts, database, login, secrets, passwordCommand, serverless);
  }

  /** What the command prints takes the place of any other password. */
  public NodeUrl withPasswordCommand(String command) {
    return new NodeUrl(
        hosts, database, properties, secrets, new PasswordCommand(command), serverless);
  }

  public boolean hasPasswordCommand() {
    return passwordCommand != null;
  }

  /** For a run without a server, after whose death nobody looks after the node. */
  public NodeUrl forOneRun() {
    return new NodeUrl(hosts, database, properties, secrets, passwordCommand, true);
  }

  public boolean isForOneRun() {
    return serverless;
  }

  public SecretValues secrets() {
    return secrets;
  }

  /** Differs for URLs that differ in anything, the password included. */
  public String fingerprint() {
    return Digests.of(place() + new TreeMap<>(properties), 16);
  }

  /**
   * The variables with which a program of libpq's logs in as this URL does, at the host and port
   * that a connection has reached.
   */
  public Map<String, String> forLibpq(Db reached) throws SQLException {
    HostList.Host host = HostList.read(reached.address(), null, null).all().get(0);
    Map<String, String> variables =
        new HashMap<>(
            Map.of(
                "PGHOST",
                host.bareName(),
                "PGPORT",
                host.portOrDefault(),
                "PGDATABASE",
                database,
                "PGAPPNAME",
                "lockstep",
                "PGCONNECT_TIMEOUT",
                "10",
                "PGPASSWORD",
                passwordCommand == null ? password(host) : passwordCommand.run()));
    Map.of(
            "user",
            "PGUSER",
            "sslmode",
            "PGSSLMODE",
            "sslrootcert",
            "PGSSLROOTCERT",
            "sslcert",
            "PGSSLCERT",
            "sslkey",
            "PGSSLKEY",
            "options",
            "PGOPTIONS",
            "channelBinding",
            "PGCHANNELBINDING")
        .forEach(
            (name, variable) ->
                Optional.ofNullable(properties.getProperty(name))
                    .ifPresent(value -> variables.put(variable, value)));
    if (properties.containsKey("sslfactory")) {
      variables.putIfAbsent("PGSSLROOTCERT", "system");
    }
    return variables;
  }

  /** The same for two URLs that name one database in the same way, whoever logs in. */
  public String place() {
    return server() + "/" + database;
  }

  public String server() {
    return hosts
        .toString()
        .toLowerCase(Locale.ROOT)
        .replace("localhost", "127.0.0.1")
        .replaceAll(":5432(?=,|$)", "");
  }

  /**
   * The parameters that make the driver load a class, which only the process's owner may choose.
   */
  public boolean namesClasses() {
    return Stream.of(
            "socketFactory",
            "sslfactory",
            "sslhostnameverifier",
            "sslpasswordcallback",
            "authenticationPluginClassName",
            "xmlFactoryFactory")
        .map(properties::getProperty)
        .anyMatch(name -> name != null && !name.equals(DefaultJavaSSLFactory.class.getName()));
  }

  public String database() {
    return database;
  }

  public Optional<String> historyTable() {
    return ToolParameters.historyTable(properties);
  }

  public Db connect() throws SQLException {
    return connect(database);
  }

  /**
   * Connects to another database of the node's server, with the password that .pgpass has for the
   * node.
   */
  public Db connect(String other) throws SQLException {
    if (passwordCommand != null) {
      return connect(hosts.toString(), other, passwordCommand.run());
    }
    List<String> passwords = hosts.all().stream().map(this::password).toList();
    if (Set.copyOf(passwords).size() == 1) {
      return connect(hosts.toString(), other, passwords.get(0));
    }
    // The driver takes one password for all hosts, and one host must not be sent another's.
    SQLException first = null;
    for (int i = 0; i < passwords.size(); i++) {
      try {
        return connect(hosts.all().get(i).toString(), other, passwords.get(i));
      } catch (SQLException e) {
        first = requireNonNullElse(first, e);
      }
    }
    throw requireNonNull(first);
  }

  private Db connect(String addresses, String name, String password) throws SQLException {
    Properties login = new Properties();
    login.putAll(properties);
    List.of("host", "port", "dbname").forEach(login::remove);
    set(login, "password", password);
    login.putIfAbsent("socketFactory", KeepAliveSockets.class.getName());
    return new Db(requireNonNull(new Driver().connect(jdbc(addresses, name), login)), secrets);
  }

  /** Empty if there is none. */
  private String password(HostList.Host host) {
    return properties.containsKey("password")
        ? properties.getProperty("password")
        : requireNonNullElse(
            PgPassParser.getPassword(
                host.bareName(), host.portOrDefault(), database, properties.getProperty("user")),
            "");
  }

  private static String jdbc(String addresses, String name) {
    return "jdbc:postgresql://" + addresses + "/" + URLEncoder.encode(name, UTF_8);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NodeUrl url
        && place().equals(url.place())
        && properties.equals(url.properties)
        && Objects.equals(passwordCommand, url.passwordCommand);
  }

  @Override
  public int hashCode() {
    return place().hashCode();
  }

  @Override
  public String toString() {
    return "postgres://" + properties.getProperty("user") + "@" + hosts + "/" + database;
  }

  /** Each of many first connections at once would otherwise load the JDK's locales for itself. */
  public static void loadDriver() {
    var unused = List.of(new Driver(), new GregorianCalendar(), NumberFormat.getIntegerInstance());
  }
}
