package dev.lockstep.command.process;

import static java.util.Objects.requireNonNull;

import dev.lockstep.backup.BackupFile;
import dev.lockstep.backup.Restore;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Scripts;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.process.Lifetime;
import dev.lockstep.terminal.Terminal;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** {@code lockstep restore}. */
@CommandLine.Command(
    name = "restore",
    description =
        "Make a log from a backup, in an empty folder or an empty Kafka. A server on it then takes from the nodes' ledgers what has happened since.",
    footer =
        "%nExamples:%n  lockstep restore monday.backup --data /var/lib/lockstep%n  lockstep restore monday.backup --kafka broker:9092")
public final class RestoreCommand implements Callable<Integer> {
  @Spec CommandSpec spec;

  @Parameters(paramLabel = "FILE", description = "What lockstep backup has written.")
  Path file;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      description = "Without --kafka: the folder for the embedded broker's log.")
  @Nullable Path data;

  @Mixin KafkaOptions kafka;

  @Option(names = "--json", description = "Print one JSON document, also on failure.")
  boolean json;

  private record Restored(Instant time, List<Restore.RestoredFleet> fleets) {}

  @Override
  public Integer call() throws Exception {
    if (data == null && !kafka.isGiven()) {
      throw new Problem("say where the log goes, with --data DIR or --kafka HOST:PORT");
    }
    BackupFile.Head head;
    try {
      head = BackupFile.read(file, record -> {});
    } catch (IOException e) {
      throw new Problem("cannot read " + file + ": " + Scripts.describe(e), e);
    }
    return Lifetime.run(
        services -> {
          KafkaSettings settings =
              kafka.isGiven()
                  ? kafka.settings()
                  : kafka.settings(
                      services, DataFolder.claim(services, requireNonNull(data)), true);
          new Terminal(spec, json)
              .result(
                  new Restored(head.time(), Restore.into(settings, file, head)),
                  RestoreCommand::describe);
          return Exit.DONE;
        });
  }

  private static String describe(Restored report) {
    StringBuilder text =
        new StringBuilder("Restored the log as it was at " + report.time() + ".\n");
    for (Restore.RestoredFleet fleet : report.fleets()) {
      text.append(
              "Fleet "
                  + fleet.name()
                  + " is at version "
                  + fleet.version()
                  + listed(", with the nodes ", fleet.nodes())
                  + ".\n")
          .append(
              listed("  Cancelled, because they were about to run: ", fleet.cancelled()).indent(0))
          .append(
              listed("  Still waiting; cancel any that you have cancelled since: ", fleet.waiting())
                  .indent(0));
    }
    return text
        + "Stop the old server and its workers. Then start them on this log, with every node's URL.";
  }

  private static String listed(String words, List<String> names) {
    return names.isEmpty() ? "" : words + Texts.names(names);
  }
}
