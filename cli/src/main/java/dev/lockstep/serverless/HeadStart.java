package dev.lockstep.serverless;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Digests;
import dev.lockstep.log.Threads;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.SagaState;
import java.util.List;
import org.slf4j.LoggerFactory;

/**
 * Starts, while the command line is still being read, the libraries that a run without a server
 * will need.
 */
public final class HeadStart {
  private HeadStart() {}

  public static void takeIfWanted(String... arguments) {
    for (String argument : arguments) {
      if (argument.startsWith("--node") || argument.startsWith("--config")) {
        Threads.daemon("head-start", HeadStart::take).start();
        return;
      }
    }
  }

  public static void take() {
    NodeUrl.loadDriver();
    var unused =
        List.of(
            LoggerFactory.getILoggerFactory(),
            Announced.getClassSchema(),
            Digests.of("", 1),
            Entry.getClassSchema(),
            FleetState.getClassSchema(),
            SagaState.getClassSchema(),
            Outcome.getClassSchema());
  }
}
