package dev.lockstep.command.migrate;

import dev.lockstep.capture.CaptureFlow;
import dev.lockstep.capture.CaptureReport;
import dev.lockstep.capture.CaptureRequest;
import dev.lockstep.capture.CaptureRequestBuilder;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.PostgresPrograms;
import dev.lockstep.input.Problem;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.output.Output;
import dev.lockstep.scratch.ScratchServer;
import dev.lockstep.scratch.UserCommand;
import dev.lockstep.terminal.Terminal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code lockstep capture}. */
@CommandLine.Command(
    name = "capture",
    description =
        "Run a framework's migrations on a scratch database, and write what they do as SQL files for migrate.",
    customSynopsis = "lockstep capture DIR [OPTIONS] -- COMMAND...",
    footer =
        "%nExamples:%n  lockstep capture db/captured -- python manage.py migrate%n  lockstep capture db/captured --from env:EU_URL --tenant t_acme -- npx knex migrate:latest%n  lockstep capture db/captured --check -- bin/rails db:migrate")
public final class CaptureCommand implements Callable<Integer> {
  /**
   * No framework runs in the zone GMT, so one that needs another zone sets it, and the file gets
   * that.
   */
  private static final List<String> SETTINGS =
      List.of(
          "fsync=off",
          "full_page_writes=off",
          "synchronous_commit=off",
          "autovacuum=off",
          "jit=off",
          "timezone=GMT",
          "max_locks_per_transaction=1024");

  @Parameters(
      index = "0",
      paramLabel = "DIR",
      description = "The folder of captured files. It is made if it is missing.")
  Path folder;

  @Parameters(
      index = "1..*",
      paramLabel = "COMMAND",
      description =
          "What applies the pending migrations. It gets DATABASE_URL and libpq's variables, and may be run up to three times.")
  List<String> command = new ArrayList<>();

  @Option(
      names = "--from",
      paramLabel = "URL",
      description =
          "Begin with this node's schema and the framework's history there. It is only read. env:NAME takes the URL from a variable.")
  @Nullable String from;

  @Option(
      names = "--tenant",
      paramLabel = "NAME",
      description =
          "Run the command in a schema of this name, and keep the name out of the files. With --from, it is one of the node's tenants.")
  @Nullable String tenant;

  @Option(
      names = "--with-rows",
      paramLabel = "TABLE",
      split = ",",
      description =
          "A table that has the same rows everywhere. Migrations may read it, and their files assert what they have read. --from copies its rows.")
  List<String> withRows = new ArrayList<>();

  @Option(
      names = "--ignore-reads",
      paramLabel = "TABLE",
      split = ",",
      description =
          "A table that the command reads, and whose rows make no difference to what it does. Nothing checks that.")
  List<String> ignoreReads = new ArrayList<>();

  @Option(
      names = "--history-table",
      paramLabel = "TABLE",
      description =
          "The history table of a tool other than Django, Rails, Alembic and Knex. Each new row ends a file.")
  String historyTable = "";

  @Option(
      names = "--setup",
      paramLabel = "FILE|DIR",
      description = "SQL that the scratch database gets first, such as roles or the shared tables.")
  List<Path> setup = new ArrayList<>();

  @Option(
      names = "--check",
      description = "Write nothing, and exit 1 if a migration has not been captured.")
  boolean check;

  @Option(names = "--json", description = "Print one JSON document, also on failure.")
  boolean json;

  @Spec CommandSpec spec;

  @Override
  public Integer call() throws Exception {
    Output output = new Terminal(spec, json);
    CaptureFlow capture = new CaptureFlow(request(), output);
    Path programs = PostgresPrograms.find(PostgresPrograms.cache());
    String password = UUID.randomUUID().toString().replace("-", "");
    CaptureReport report;
    try (LocalPostgres server = LocalPostgres.throwaway(programs, password, SETTINGS)) {
      report = capture.run(new ScratchServer(Ports.loopback(server.port()), password, programs));
    }
    report.warnings().forEach(output::warning);
    output.result(report, CaptureReport::summary);
    if (!report.refused().isEmpty()) {
      output.progress(report.complaint());
      Optional.ofNullable(report.refused().get(0).draft())
          .filter(draft -> !json)
          .ifPresent(output::line);
    }
    return report.exit();
  }

  private CaptureRequest request() {
    List<String> arguments = spec.commandLine().getParseResult().originalArgs();
    if (command.isEmpty()
        || !arguments.subList(arguments.indexOf("--") + 1, arguments.size()).equals(command)) {
      throw new Problem(
          "give the folder, then two dashes, and then the command, as in: lockstep capture db/captured -- python manage.py migrate");
    }
    if (tenant != null && !new TenantPattern("*").matches(tenant)) {
      throw new Problem("--tenant: the schema " + tenant + " is never a tenant");
    }
    return CaptureRequestBuilder.builder()
        .folder(folder)
        .command(new UserCommand(command, System.getenv()))
        .from(from == null ? null : NodeUrl.parse(from, System.getenv()))
        .tenant(tenant)
        .setup(setup)
        .withRows(tables(withRows))
        .ignoreReads(tables(ignoreReads))
        .historyTable(historyTable.isEmpty() ? "" : table(historyTable))
        .check(check)
        .build();
  }

  private static Set<String> tables(List<String> given) {
    return given.stream().map(CaptureCommand::table).collect(Collectors.toSet());
  }

  /** As the catalog spells it, without its schema. */
  private static String table(String given) {
    return given.strip().replaceFirst("^(\"[^\"]*\"|[^\".]*)\\.", "").replaceAll("^\"|\"$", "");
  }
}
