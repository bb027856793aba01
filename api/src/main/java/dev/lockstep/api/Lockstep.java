package dev.lockstep.api;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.FailureReport;
import dev.lockstep.flow.DirectoryPlanner;
import dev.lockstep.flow.MigrateFlow;
import dev.lockstep.flow.MigrateRun;
import dev.lockstep.flow.MigrateWishes.Aim;
import dev.lockstep.flow.UndoFlowBuilder;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Script;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import dev.lockstep.request.LivePlanRequest;
import dev.lockstep.request.NewTenant;
import dev.lockstep.serverless.Use;
import dev.lockstep.submission.SubmitOption;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Applies a folder of migrations to several PostgreSQL databases: to all of them, or to none.
 *
 * <pre>{@code
 * MigrateResult result =
 *     Lockstep.configure()
 *         .node("eu", "postgres://deploy@eu-db/shop")
 *         .node("us", System.getenv("US_URL"))
 *         .locations("classpath:db/migration")
 *         .load()
 *         .migrate();
 * }</pre>
 *
 * <p>An instance holds no connection and no thread between calls, and any thread may use it. Each
 * call blocks until it has ended, and throws {@link LockstepException} if it has not succeeded. An
 * interrupt cancels what is running. Calls that change the nodes wait for one another, also across
 * processes.
 */
public final class Lockstep {
  private final Settings settings;

  Lockstep(Settings settings) {
    this.settings = settings;
  }

  /** Begins a configuration, which needs at least one node. */
  public static Configuration configure() {
    return new Configuration();
  }

  /** Applies the pending files, after any node or tenant that is behind has caught up. */
  public MigrateResult migrate() {
    return new Call(settings)
        .withFiles(
            Use.CHANGES,
            (call, subject) -> {
              int exit =
                  MigrateFlow.run(
                      call.client(), call.output(), settings.wishes(subject, Aim.APPLY));
              return call.later(
                  exit,
                  report ->
                      new MigrateResult(
                          requireNonNull(report.version()),
                          orNone(report.applied()),
                          orNone(report.marked()),
                          orNone(report.leftOut()),
                          call.warnings()));
            });
  }

  /**
   * Tells which files are applied and which are pending. It changes nothing, and waits for no other
   * run.
   */
  public Info info() {
    return new Call(settings)
        .withFiles(
            Use.READS,
            (call, subject) -> {
              int exit =
                  MigrateFlow.run(call.client(), call.output(), settings.wishes(subject, Aim.LIST));
              long version = call.client().api().nodes().version();
              return call.later(
                  exit,
                  report ->
                      new Info(
                          version,
                          requireNonNull(report.migrations()).stream().map(Info::of).toList()));
            });
  }

  /** Asks the nodes what the pending files would do to them. It changes nothing. */
  public Plan plan() {
    return new Call(settings)
        .withFiles(
            Use.READS,
            (call, subject) -> {
              boolean online = settings.options().has(SubmitOption.ONLINE);
              MigrateRun run =
                  new MigrateRun(call.client(), subject, settings.past(), settings.target());
              List<Script> scripts = run.pending(settings.steps(), online);
              Plan plan =
                  Plan.of(
                      scripts,
                      new DirectoryPlanner(
                              new Script.Wishes(settings.steps(), online),
                              subject.reading().schema().orElse(null))
                          .of(run.directory, scripts),
                      call.client()
                          .api()
                          .plan(
                              new LivePlanRequest(
                                  scripts.stream().map(Script::question).toList(),
                                  online,
                                  subject.history().shared(),
                                  settings.options().tenantBatch())));
              return () -> plan;
            });
  }

  /**
   * Runs the down parts of the applied files above a version, the last applied first.
   *
   * @param version the last that stays applied, or {@code "none"}
   */
  public UndoResult undo(String version) {
    return new Call(settings)
        .withFiles(
            Use.CHANGES,
            (call, subject) -> {
              int exit =
                  UndoFlowBuilder.builder()
                      .subject(subject)
                      .version(version)
                      .steps(settings.steps())
                      .options(settings.options())
                      .build()
                      .run(call.client(), call.output());
              return call.later(
                  exit,
                  report ->
                      new UndoResult(
                          requireNonNull(report.version()),
                          orNone(report.undone()),
                          call.warnings()));
            });
  }

  /** Compares the schemas of the nodes, and those of their tenants. It changes nothing. */
  public Drift drift() {
    return new Call(settings)
        .perform(
            Use.COMPARES,
            call -> {
              Drift drift = Drift.of(call.run().drift(List.of()));
              return () -> drift;
            });
  }

  /** Adds a tenant to a fleet of one node, as {@link #addTenant(String, String)} does. */
  public TenantResult addTenant(String name) {
    List<String> nodes = settings.fleet().nodes().names();
    if (nodes.size() != 1 || settings.fleet().discover() != null) {
      throw LockstepException.of(
          new Problem("the fleet has several nodes, so say on which the tenant is to be"));
    }
    return addTenant(name, nodes.get(0));
  }

  /**
   * Makes a tenant's schema and gives it the whole history, or catches up one that is there. It
   * needs no files, and may be repeated.
   *
   * @param name the schema, which must match the pattern of {@link Configuration#tenants}
   */
  public TenantResult addTenant(String name, String node) {
    return new Call(settings)
        .perform(
            Use.MANAGES,
            call -> {
              Client client = call.client();
              FailureReport error =
                  client
                      .follow(
                          client
                              .api()
                              .addTenant(new NewTenant(name, node, false, false, null, false)),
                          null)
                      .error();
              if (error != null) {
                throw new Stop(Exit.FAILED, SagaText.failure("Error", error).strip(), null)
                    .because(error);
              }
              TenantResult added = new TenantResult(name, node, client.api().nodes().version());
              return () -> added;
            });
  }

  private static List<String> orNone(@Nullable List<String> names) {
    return List.copyOf(requireNonNullElse(names, List.of()));
  }
}
