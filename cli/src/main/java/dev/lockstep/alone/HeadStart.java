package dev.lockstep.alone;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.document.Json;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Digests;
import dev.lockstep.log.Codec;
import dev.lockstep.log.Threads;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Plan;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Starts, while the command line is still being read, the libraries that the command will need. */
public final class HeadStart {
  /**
   * They read a saga's report. Others may need the logger itself, which is a stand-in while it
   * starts.
   */
  private static final Set<String> ABOUT_SAGAS =
      Set.of("status", "list", "wait", "submit", "migrate", "undo", "approve", "cancel");

  private HeadStart() {}

  public static void takeFor(String... arguments) {
    boolean alone =
        Stream.of(arguments)
            .anyMatch(word -> word.startsWith("--node") || word.startsWith("--config"));
    String command = arguments.length == 0 ? "" : arguments[0];
    if (alone) {
      start(HeadStart::forNodes);
    } else if (ABOUT_SAGAS.contains(command)) {
      start(HeadStart::forAServer);
    } else if (command.equals("plan")) {
      start(Plan::getClassSchema);
    }
  }

  private static void start(Runnable libraries) {
    Threads.daemon("head-start", libraries).start();
  }

  public static void forAServer() {
    var unused = Phase.getClassSchema();
    Json.prepareToRead(SagaReport.class);
  }

  public static void forNodes() {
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
