package dev.lockstep.command.saga;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.client.CanaryOptions;
import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.client.Waiting;
import dev.lockstep.command.plan.PlanCommand;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.DirectoryOptions;
import dev.lockstep.serverless.NodeOptions;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Scripts;
import dev.lockstep.terminal.Stop;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Tools;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep submit}. */
@CommandLine.Command(
    name = "submit",
    description =
        "Submit a script. Returns once its intent is durable; the saga goes on without the client.",
    footer =
        "%nExamples:%n  lockstep submit --wait add-email.sql%n  lockstep submit --id add-email -c 'ALTER TABLE users ADD COLUMN email text'")
public final class SubmitCommand implements Callable<Integer> {
  @Parameters(
      paramLabel = "FILE",
      arity = "0..1",
      description = "The script; - reads standard input.")
  @Nullable String file;

  @Option(
      names = {"-c", "--command"},
      paramLabel = "SQL",
      description = "The script itself.")
  @Nullable String sql;

  @Option(
      names = "--wait",
      description = "Follow the saga to its end, or with --canary until it is on trial.")
  boolean wait;

  @Option(
      names = "--timeout",
      paramLabel = "D",
      description =
          "Stop waiting after this long. The saga goes on; without a server it is cancelled.")
  @Nullable Duration timeout;

  @Option(
      names = "--id",
      paramLabel = "KEY",
      description = "The saga's id. The same id with the same script returns the first saga.")
  @Nullable String id;

  @Mixin SagaOptions how;

  @Option(names = "--steps", description = "Run the script as a chain of sagas, each atomic.")
  boolean steps;

  @Option(
      names = "--resume",
      paramLabel = "ID",
      description = "With --steps: skip the steps that this aborted chain committed.")
  @Nullable String resume;

  @Option(
      names = "--after",
      paramLabel = "ID",
      description = "Abort unless this earlier saga commits.")
  @Nullable String after;

  @Option(
      names = "--dry-run",
      description = "Rehearse on the real nodes, with real locks, and roll back.")
  boolean dryRun;

  @Option(
      names = "--hold",
      description = "Stage the slow part now, and wait for lockstep approve. The queue waits too.")
  boolean hold;

  @Option(
      names = "--urgent",
      description = "Pass the sagas that are queued, staging, held or in upkeep.")
  boolean urgent;

  @Option(
      names = "--at",
      paramLabel = "TIME",
      description = "Enter the queue at this time, which needs a zone: 2030-01-31T02:00Z.")
  @Nullable String at;

  @Mixin CanaryOptions canary;
  @Mixin NodeOptions nodes;
  @Mixin ClientOptions options;

  @Override
  public Integer call() throws Exception {
    wait |= nodes.areGiven();
    if (timeout != null && !wait) {
      throw new Problem("--timeout goes with --wait");
    }
    String sagaId = requireNonNullElse(id, UUID.randomUUID().toString());
    Path path = Path.of(requireNonNullElse(file, "-c"));
    String script = script();
    Choices choices = new DirectoryOptions().choices(PlanCommand::standIn);
    ObjectNode body =
        how.body()
            .put("sql", Tools.upPart(path, script, choices))
            .put("steps", steps)
            .put("resume", resume)
            .put("after", after)
            .put("dryRun", dryRun)
            .put("hold", hold)
            .put("urgent", urgent ? true : null)
            .put("at", at);
    if (canary.isTrial()) {
      canary.addTo(body);
      body.put(
          "undo",
          canary
              .undo(choices)
              .map(Body::sql)
              .or(() -> Tools.downPart(path, script, choices))
              .orElse(null));
    }
    if (!nodes.areGiven()) {
      return nodes.run(
          options, NodeOptions.Use.CHANGES, null, client -> submit(client, sagaId, body));
    }
    PlanCommand.plan(body.path("sql").asText(), steps, how.online);
    return nodes.alone(
        options,
        NodeOptions.Use.CHANGES,
        null,
        run -> {
          // Whoever repeats a command that was killed does not want its script to run twice.
          Optional<String> killed =
              run.idOfKilled(body.path("sql").asText()).filter(any -> id == null && !dryRun);
          killed.ifPresent(
              same ->
                  options
                      .output()
                      .progress("That run had this script, so it is not run a second time."));
          return submit(run.client(timeout), killed.orElse(sagaId), body);
        });
  }

  private int submit(Client client, String sagaId, ObjectNode body) throws InterruptedException {
    JsonNode saga;
    try {
      saga = client.submit(sagaId, body);
    } catch (Stop stop) {
      if (stop.exit() == Exit.NO_ANSWER) {
        // A script that would be refused anyway is the more useful thing to hear about.
        PlanCommand.plan(body.path("sql").asText(), steps, how.online);
      }
      throw stop.showing(body.path("sql").asText());
    }
    if (saga.path("repeated").asBoolean() && id != null && !saga.has("ignored")) {
      options
          .output()
          .progress(
              "This id was submitted before, so this is that first saga. Nothing runs again.");
    }
    if (body.hasNonNull("undo")) {
      CanaryOptions.warningAbout(body.path("undo").asText())
          .ifPresent(warning -> options.output().progress("Warning: " + warning));
    }
    if (wait) {
      JsonNode warnings = saga.path("warnings");
      return Waiting.follow(
          client,
          options.output(),
          sagaId,
          nodes.areGiven() ? null : timeout,
          canary.isTrial(),
          saga.has("ignored") ? List.of(warnings.path(warnings.size() - 1).asText()) : List.of());
    }
    options.output().result(saga, SagaText::describe);
    return Exit.DONE;
  }

  private String script() {
    if ((file == null) == (sql == null)) {
      throw new Problem("give the script once: as a FILE, as - for standard input, or with -c SQL");
    }
    if (sql != null && sql.indexOf('\uFFFD') >= 0) {
      throw new Problem("the text after -c is not UTF-8; put the script in a file");
    }
    return sql != null ? sql : Scripts.read(requireNonNull(file));
  }
}
