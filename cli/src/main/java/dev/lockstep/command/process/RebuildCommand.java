package dev.lockstep.command.process;

import dev.lockstep.events.EventLog;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.process.Lifetime;
import dev.lockstep.stream.Changelog;
import dev.lockstep.terminal.Terminal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code lockstep rebuild}. */
@CommandLine.Command(
    name = "rebuild",
    description = "Rebuild the server's state from the journal alone. Stop every server first.",
    footer =
        "%nExamples:%n  lockstep rebuild --data /var/lib/lockstep%n  lockstep rebuild --kafka 127.0.0.1:9092")
public final class RebuildCommand implements Callable<Integer> {
  @Spec CommandSpec spec;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      defaultValue = ".lockstep",
      description = "Without --kafka: the server's data folder (${DEFAULT-VALUE}).")
  Path data;

  @Mixin KafkaOptions kafka;

  @Override
  public Integer call() throws Exception {
    if (!kafka.isGiven() && !Files.exists(data.resolve("kafka/meta.properties"))) {
      throw new Problem(data + " holds no log; give the server's --data or --kafka");
    }
    return Lifetime.run(
        services -> {
          EventLog log =
              services.add(
                  EventLog.attach(
                      kafka.isGiven()
                          ? kafka.settings()
                          : kafka.settings(services, DataFolder.claim(services, data), true)));
          new Terminal(spec, false)
              .line(
                  "Rebuilt the state from "
                      + Changelog.rebuild(log)
                      + " entries of the journal. Start the servers again.");
          return Exit.DONE;
        });
  }
}
