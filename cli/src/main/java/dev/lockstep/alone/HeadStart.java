package dev.lockstep.alone;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Digests;
import dev.lockstep.log.Codec;
import dev.lockstep.log.Threads;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outcome;
import java.util.List;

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
            Announced.getClassSchema(),
            Digests.of("", 1),
            Entry.getClassSchema(),
            Codec.FLEET.schema(),
            Codec.SAGA.schema(),
            Outcome.getClassSchema());
  }
}
