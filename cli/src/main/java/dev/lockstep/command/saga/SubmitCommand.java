package dev.lockstep.command.saga;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.DirectoryOptions;
import dev.lockstep.client.SagaOptions;
import dev.lockstep.client.UndoOption;
import dev.lockstep.command.plan.PlanCommand;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.SagaText;
import dev.lockstep.follow.Waiting;
import dev.lockstep.hazard.Losses;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Reading;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.output.Stop;
import dev.lockstep.serverless.Use;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Tools;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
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

  @Mixin SagaOptions how = new SagaOptions(SubmitOption.Use.SUBMIT);

  @Mixin UndoOption undo;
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
    Choices choices = new DirectoryOptions().reading().choices(Reading::standIn);
    String up = Tools.upPart(path, script, choices);
    String down =
        undo.isTrial(how)
            ? undo.undo(choices)
                .map(Body::sql)
                .or(() -> Tools.downPart(path, script, choices))
                .orElse(null)
            : null;
    if (!nodes.areGiven()) {
      return nodes.run(options, Use.CHANGES, null, client -> submit(client, sagaId, up, down));
    }
    check(up);
    return nodes.alone(
        options,
        how.has(SubmitOption.DRY_RUN) ? Use.REHEARSES : Use.CHANGES,
        null,
        timeout,
        run -> {
          // Whoever repeats a command that was killed does not want its script to run twice.
          Optional<String> killed =
              run.idOfKilled(up).filter(any -> id == null && !how.has(SubmitOption.DRY_RUN));
          killed.ifPresent(
              same ->
                  options
                      .output()
                      .progress("That run had this script, so it is not run a second time."));
          return submit(run.client(), killed.orElse(sagaId), up, down);
        });
  }

  private void check(String script) {
    PlanCommand.plan(script, how.has(SubmitOption.STEPS), how.has(SubmitOption.ONLINE));
  }

  private int submit(Client client, String sagaId, String script, @Nullable String down) {
    SagaReport saga;
    try {
      saga = client.submit(sagaId, script, how.given().with(SubmitOption.UNDO, down));
    } catch (Problem e) {
      Stop stop = Stop.of(e);
      if (stop.exit() == Exit.NO_ANSWER) {
        // A script that would be refused anyway is the more useful thing to hear about.
        check(script);
      }
      throw stop.showing(script);
    }
    if (Objects.equals(saga.repeated(), true) && id != null && saga.ignored().isEmpty()) {
      options
          .output()
          .progress(
              "This id was submitted before, so this is that first saga. Nothing runs again.");
    }
    if (down != null) {
      Losses.warningAboutUndo(down)
          .ifPresent(warning -> options.output().progress("Warning: " + warning));
    }
    if (wait) {
      List<String> warnings = saga.warnings();
      return Waiting.follow(
          client,
          options.output(),
          sagaId,
          nodes.areGiven() ? null : timeout,
          undo.isTrial(how),
          saga.ignored().isEmpty() ? List.of() : List.of(warnings.get(warnings.size() - 1)));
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
