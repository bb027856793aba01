package dev.lockstep.command.replay;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.events.EventLog;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.output.Stop;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.query.JournalView;
import dev.lockstep.recorder.Recorder;
import dev.lockstep.recorder.Unjournalled;
import dev.lockstep.recorder.WholeJournal;
import dev.lockstep.replay.JournalCheck;
import dev.lockstep.replay.Recording;
import dev.lockstep.replay.Replay;
import dev.lockstep.replay.ReplayReport;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep replay}. */
@CommandLine.Command(
    name = "replay",
    description =
        "Run a saga's journalled inputs through the deciders again, and explain it. Exits 1 if they decide otherwise.",
    footer =
        "%nExamples:%n  lockstep replay add-email%n  lockstep replay add-email --export add-email.json%n  lockstep replay --file add-email.json --until 4")
public final class ReplayCommand implements Callable<Integer> {
  private static final long LARGEST_FILE = 256L << 20;

  @Parameters(paramLabel = "ID", arity = "0..1", description = "The saga's id.")
  @Nullable String id;

  @Option(
      names = "--file",
      paramLabel = "FILE",
      description = "Replay an exported saga. Nothing need be running.")
  @Nullable Path file;

  @Option(names = "--all", description = "Check the fleet's whole journal.")
  boolean all;

  @Option(
      names = "--until",
      paramLabel = "N",
      description = "Stop after input N, and print the whole state.")
  @Nullable Integer until;

  @Option(
      names = "--step",
      description = "Move forward and back through the inputs, on a terminal.")
  boolean step;

  @Option(
      names = "--export",
      paramLabel = "FILE",
      description = "Also write the saga to a JSON file, with passwords masked.")
  @Nullable Path export;

  @Mixin KafkaOptions kafka;
  @Mixin ClientOptions options;

  private ReplayReport.@Nullable Waiting unjournalled;

  @Override
  public Integer call() throws Exception {
    if (Stream.of(id != null, file != null, all).filter(given -> given).count() != 1) {
      throw new Problem("give one of: a saga's id, --file FILE, or --all");
    }
    if ((all && (until != null || step || export != null)) || (step && options.json)) {
      throw new Problem(
          all ? "--all takes no --until, --step or --export" : "--step does not go with --json");
    }
    try (Services services = new Services()) {
      if (all) {
        JournalCheck check =
            kafka.isGiven()
                ? WholeJournal.check(attach(services), options.fleet.name())
                : options.server().replayAll();
        options.output().result(check, ReplayText::describeAll);
        return check.matches() ? Exit.DONE : Exit.FAILED;
      }
      Recording recording =
          file != null
              ? read(file)
              : kafka.isGiven()
                  ? record(services, requireNonNull(id))
                  : options.server().export(requireNonNull(id));
      Replay replay = new Replay(recording);
      if (until != null && until < 1) {
        throw new Problem("--until counts inputs from 1");
      }
      if (export != null) {
        write(recording, export);
      }
      if (step) {
        return new Stepper(replay, options.output()).run(requireNonNullElse(until, 1));
      }
      ReplayReport report =
          until == null
              ? replay.report(Replay.END).withUnjournalled(unjournalled)
              : replay.report(Math.min(until, replay.inputs()));
      options.output().result(report, ReplayText::describe);
      return report.matches()
              && (report.unjournalled() == null || report.unjournalled().crash() == null)
          ? Exit.DONE
          : Exit.FAILED;
    } catch (EventLog.Unavailable e) {
      throw new Stop(Exit.NO_ANSWER, String.valueOf(e.getMessage()), null);
    }
  }

  private EventLog attach(Services services) throws InterruptedException {
    return services.add(EventLog.attach(kafka.settings()));
  }

  /** With no server to ask where the saga lies, it builds a view of its own. */
  private Recording record(Services services, String saga)
      throws IOException, InterruptedException {
    String fleet = options.fleet.name();
    EventLog log = attach(services);
    JournalView view =
        services.add(new JournalView(log, DataFolder.temporary(services), false, services::fail));
    while (!view.catchUp(fleet, Duration.ofSeconds(1))) {
      services.throwIfFailed();
    }
    if (!view.query(fleet, fleetView -> fleetView.saga(saga) != null)) {
      throw new Problem("the journal of fleet " + fleet + " has no saga " + saga);
    }
    unjournalled = Unjournalled.check(log, view, fleet);
    return Recorder.of(log, view, fleet, saga);
  }

  private static Recording read(Path file) {
    try (InputStream in = Files.newInputStream(file)) {
      if (Files.size(file) > LARGEST_FILE) {
        throw new Problem("it is larger than the limit of 256 MiB");
      }
      return Recording.read(
          new ObjectMapper()
              .enable(com.fasterxml.jackson.databind.DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
              .readTree(in));
    } catch (JsonProcessingException e) {
      throw new Problem(
          "cannot replay "
              + file
              + ": it is cut short, or is not JSON"
              + (e.getLocation() == null ? "" : " (line " + e.getLocation().getLineNr() + ")"),
          e);
    } catch (IOException e) {
      throw new Problem("cannot read " + file + ": " + Scripts.describe(e), e);
    } catch (Problem e) {
      throw new Problem("cannot replay " + file + ": " + e.getMessage(), e);
    }
  }

  private void write(Recording recording, Path target) {
    try {
      Files.writeString(target, recording.toJson().toPrettyString() + "\n");
    } catch (IOException e) {
      throw new Problem("cannot write " + target + ": " + Scripts.describe(e), e);
    }
    options.output().progress("Exported to " + target + ".");
  }
}
