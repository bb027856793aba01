package dev.lockstep.api;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.flow.Past;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.migrate.Reading;
import dev.lockstep.request.HistoryName;
import dev.lockstep.setup.Discover;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.NodeArguments;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import dev.lockstep.tools.Placeholders;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a {@link Lockstep}. Each has the meaning of the command's flag of the same name,
 * and {@link #load} checks them.
 */
public final class Configuration {
  /** How a node holds its vote while it waits for the others. */
  public enum Commit {
    /** As an open transaction, whose locks end with this process. It is the default. */
    LEASED,
    /** As a prepared transaction, which outlasts this process until the next run. */
    TWO_PHASE
  }

  private record Node(
      String name, @Nullable String url, @Nullable String user, @Nullable String password) {
    @Override
    public String toString() {
      return name;
    }
  }

  private final List<Node> nodes = new ArrayList<>();
  private final List<Listener> listeners = new ArrayList<>();
  private final List<String> placeholders = new ArrayList<>();
  private List<String> locations = List.of("classpath:db/migration");
  private List<String> without = List.of();
  private List<String> ignore = List.of();
  private List<String> skip = List.of();
  private List<String> schemas = List.of();
  private List<String> contexts = List.of();
  private List<String> marked = List.of();
  private ClassLoader classLoader =
      requireNonNullElse(
          Thread.currentThread().getContextClassLoader(), Configuration.class.getClassLoader());
  private SubmitOptions options = new SubmitOptions();
  private String labels = "";
  private @Nullable String catalog;
  private String query = "";
  private @Nullable String tenants;
  private @Nullable String history;
  private @Nullable String format;
  private @Nullable String target;
  private @Nullable String baseline;
  private @Nullable String table;
  private @Nullable Boolean keepsTable;
  private @Nullable Duration timeout;
  private boolean importing;
  private boolean replacesPlaceholders = true;
  private boolean outOfOrder;
  private boolean steps;
  private boolean group;

  Configuration() {}

  /**
   * Adds a database. Give every node of the fleet, under the same name each time.
   *
   * @param url as in {@code postgres://user:password@host/database} or {@code
   *     jdbc:postgresql://host/database}
   */
  public Configuration node(String name, @Nullable String url) {
    return node(name, url, null, null);
  }

  /**
   * Adds a database whose login is given apart from its URL. Where one is null, the URL's counts.
   */
  public Configuration node(
      String name, @Nullable String url, @Nullable String user, @Nullable String password) {
    nodes.add(new Node(name, url, user, password));
    return this;
  }

  /**
   * Takes the nodes from a query at each call. It gives the columns {@code name} and {@code url}.
   *
   * @param url the database in which it runs
   */
  public Configuration discover(String url, String query) {
    catalog = url;
    this.query = query;
    return this;
  }

  /** Whether {@link #discover} has been called. */
  public boolean discovers() {
    return catalog != null;
  }

  /** The names of the nodes so far. */
  public List<String> nodes() {
    return nodes.stream().map(Node::name).toList();
  }

  /**
   * The folders of the migrations, each {@code classpath:…} or a path. The default is {@code
   * classpath:db/migration}.
   */
  public Configuration locations(String... folders) {
    locations = List.of(folders);
    return this;
  }

  /** What finds {@code classpath:} locations. The default is the thread's context class loader. */
  public Configuration classLoader(ClassLoader loader) {
    classLoader = loader;
    return this;
  }

  /** Adds one that hears of the progress. */
  public Configuration listener(Listener listener) {
    listeners.add(listener);
    return this;
  }

  /** The schemas of each node that are tenants, as in {@code t_*}. The nodes remember it. */
  public Configuration tenants(String pattern) {
    tenants = pattern;
    return this;
  }

  /** In a fleet with tenants: runs the files once on each node, and not once in each tenant. */
  public Configuration shared(boolean wanted) {
    options = options.with(SubmitOption.SHARED, wanted);
    return this;
  }

  /**
   * Commits a file if it fails in at most so many tenants, or so many nodes in a fleet without
   * tenants. They catch up in a later call, once they are mended.
   */
  public Configuration leaveOutFailed(int most) {
    options = options.with(SubmitOption.LEAVE_OUT_FAILED, most);
    return this;
  }

  /**
   * Rehearses each file in every tenant, and then commits it in transactions of at most so many
   * tenants.
   */
  public Configuration tenantBatch(int most) {
    options = options.with(SubmitOption.TENANT_BATCH, most);
    return this;
  }

  /** Gives these folders versions of their own in the fleet. */
  public Configuration history(String name) {
    history = name;
    return this;
  }

  /** Goes on without these nodes. The next run that reaches one catches it up. */
  public Configuration without(String... names) {
    without = List.of(names);
    return this;
  }

  /** Objects that may differ between the nodes, as {@code [KIND:][SCHEMA.]NAME} with * and ?. */
  public Configuration ignore(String... patterns) {
    ignore = List.of(patterns);
    return this;
  }

  /** Applies all pending files, or none. */
  public Configuration group(boolean wanted) {
    group = wanted;
    return this;
  }

  /** Stages what would scan, build or rewrite a big table under a blocking lock. */
  public Configuration online(boolean wanted) {
    options = options.with(SubmitOption.ONLINE, wanted);
    return this;
  }

  /** Runs a file that cannot be atomic as a chain of atomic steps. */
  public Configuration steps(boolean wanted) {
    steps = wanted;
    return this;
  }

  /** Also applies files that are older than one that is applied. */
  public Configuration outOfOrder(boolean wanted) {
    outOfOrder = wanted;
    return this;
  }

  /** Stops after this version. */
  public Configuration target(String version) {
    target = version;
    return this;
  }

  /**
   * The tool whose files these are, such as {@code flyway} or {@code goose}. By default the files
   * tell.
   */
  public Configuration format(String tool) {
    format = tool;
    return this;
  }

  /** Files or folders that are no migrations. */
  public Configuration skip(String... globs) {
    skip = List.of(globs);
    return this;
  }

  /**
   * Creates these schemas, and puts the first at the head of each file's search path. The fleet
   * remembers it.
   */
  public Configuration schemas(String... names) {
    schemas = List.of(names);
    return this;
  }

  /** Replaces <code>${name}</code> in the files by a value. */
  public Configuration placeholder(String name, String value) {
    placeholders.add(name + "=" + value);
    return this;
  }

  /** With false, keeps <code>${name}</code> as it is. */
  public Configuration placeholderReplacement(boolean wanted) {
    replacesPlaceholders = wanted;
    return this;
  }

  /** Liquibase's contexts to run. */
  public Configuration contexts(String... names) {
    contexts = List.of(names);
    return this;
  }

  /** Liquibase's labels to run. */
  public Configuration labelFilter(String expression) {
    labels = expression;
    return this;
  }

  /**
   * Records the files up to this version as applied, without running them, if the fleet has no
   * history yet.
   */
  public Configuration baseline(String version) {
    baseline = version;
    return this;
  }

  /** Records these versions as applied, as they are now, without running them. */
  public Configuration markApplied(String... versions) {
    marked = List.of(versions);
    return this;
  }

  /** Takes over the old tool's history table, if the fleet has no history yet. */
  public Configuration importHistory(boolean wanted) {
    importing = wanted;
    return this;
  }

  /** The old tool's history table, if it has another name or the nodes have several. */
  public Configuration historyTable(String name) {
    table = name;
    return this;
  }

  /**
   * Also writes the old tool's history table, in each file's transaction. The history remembers it,
   * until it is given false.
   */
  public Configuration keepHistoryTable(boolean wanted) {
    keepsTable = wanted;
    return this;
  }

  /** How the nodes hold their votes. */
  public Configuration commit(Commit mode) {
    options = options.with(SubmitOption.COMMIT, Texts.word(mode));
    return this;
  }

  /** The longest that one attempt waits for locks on a node. The default is 500 ms. */
  public Configuration lockTimeout(Duration time) {
    options = options.with(SubmitOption.LOCK_TIMEOUT, time);
    return this;
  }

  /** The longest that a node holds locks while it waits for the others. The default is 5 s. */
  public Configuration lockBudget(Duration time) {
    options = options.with(SubmitOption.LOCK_BUDGET, time);
    return this;
  }

  /** How long to try again after lock timeouts and faults. The default is 5 minutes. */
  public Configuration retryFor(Duration time) {
    options = options.with(SubmitOption.RETRY_FOR, time);
    return this;
  }

  /** Fails a file if one of its statements runs longer. */
  public Configuration statementTimeout(Duration time) {
    options = options.with(SubmitOption.STATEMENT_TIMEOUT, time);
    return this;
  }

  /**
   * Cancels a call after this long, including any wait for another run. By default there is no
   * limit.
   */
  public Configuration timeout(Duration time) {
    timeout = time;
    return this;
  }

  /**
   * Checks the settings. It neither connects nor reads a file.
   *
   * @throws LockstepException if they are not valid
   */
  public Lockstep load() {
    try {
      var unused = options.toSubmit(SubmitOption.Use.MIGRATE, "", "");
      if (group && steps) {
        throw new Problem("a group is one transaction, so it does not go with steps");
      }
      return new Lockstep(
          new Settings(
              fleet(),
              without,
              locations,
              classLoader,
              new Reading(
                  format,
                  skip,
                  schemas,
                  new Placeholders(placeholders, !replacesPlaceholders),
                  contexts,
                  labels),
              HistoryName.of(options.has(SubmitOption.SHARED), history),
              new Past(baseline, importing, table, marked, keepsTable),
              target,
              outOfOrder,
              steps,
              group,
              options,
              timeout,
              List.copyOf(listeners)));
    } catch (Problem problem) {
      throw LockstepException.of(problem);
    }
  }

  private FleetSetup fleet() {
    if (nodes.isEmpty() && catalog == null) {
      throw new Problem("give at least one node");
    }
    NodeArguments all = new NodeArguments();
    for (Node node : nodes) {
      if (node.url() == null && !without.contains(node.name())) {
        throw new Problem("the URL of node " + Names.require("node", node.name()) + " is null");
      }
      all.add(node.name(), node.url(), url -> url.withLogin(node.user(), node.password()));
    }
    Ignored.require(ignore);
    return new FleetSetup(
        "default",
        all.nodes(),
        null,
        ignore,
        tenants == null ? null : TenantPattern.require(tenants),
        null,
        catalog == null
            ? null
            : new Discover(NodeUrl.parse(catalog, System.getenv()), query, Discover.EVERY));
  }
}
