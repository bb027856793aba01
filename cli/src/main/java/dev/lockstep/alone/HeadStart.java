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
import java.util.stream.Stream;

/** Starts, while the command line is still being read, the libraries that the command will need. */
public final class HeadStart {
  private HeadStart() {}

  public static void takeFor(String... arguments) {
    boolean alone =
        Stream.of(arguments)
            .anyMatch(word -> word.startsWith("--node") || word.startsWith("--config"));
    boolean plans = arguments.length > 0 && arguments[0].equals("plan");
    Threads.daemon(
            "head-start",
            alone ? HeadStart::forNodes : plans ? Plan::getClassSchema : HeadStart::forAServer)
        .start();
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
