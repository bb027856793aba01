package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Problem;
import dev.lockstep.session.Fence;
import dev.lockstep.session.ServerNumber;
import dev.lockstep.setup.Services;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** It has an instance of its own, because it disturbs every fence there. */
@Tag("postgres")
@Tag("superuser")
class ServerNumberTest {
  @AutoClose private final Services services = new Services();

  @Test
  void aNewFenceAsksForTheKeptNumberThoughALowerOneIsAbout() throws Exception {
    LocalPostgres server = services.add(Cluster.startServer(Cluster.folder(), Ports.free(), true));
    Fence first =
        services.add(Fence.approach(NodeUrl.parse(Database.create(server).url(), Map.of())));
    assertThat(first.tryTake()).isTrue();
    Database node = Database.create(server);
    Fence second = services.add(Fence.approach(NodeUrl.parse(node.url(), Map.of())));
    FutureTask<Boolean> taken =
        new FutureTask<>(
            () ->
                Wait.until()
                    .ignoreExceptionsInstanceOf(Problem.class)
                    .until(second::tryTake, any -> true));
    // Whoever asks for the lower number waits for this lock, and fails.
    try (var unused = node.hold("SELECT pg_advisory_xact_lock(" + ServerNumber.HELD + ", 0)")) {
      new Thread(taken).start();
      Wait.until(
          "it has given way once",
          () ->
              taken.isDone()
                  || !node.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
                      .isEmpty());
    }
    assertThat(taken.get()).isTrue();
    assertThat(second.server()).isEqualTo(first.server());
  }
}
