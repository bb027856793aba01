package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Remote;
import dev.lockstep.schemas.Declare;
import dev.lockstep.worker.Worker;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** More nodes in one process than connect at once. */
@Tag("long")
class ManyNodesTest {
  @Test
  void theyStartCommitAndAbortInBothModes() throws Exception {
    Remote fleet = new Remote(Cluster.shared().url, Cluster.name("many"));
    Map<String, NodeUrl> urls = new TreeMap<>();
    List<Database> nodes =
        IntStream.range(0, 36).mapToObj(i -> Database.create(Cluster.server(i % 3))).toList();
    nodes.forEach(node -> urls.put(node.name(), NodeUrl.parse(node.url(), Map.of())));
    Cluster.shared()
        .orchestrator
        .request(fleet.name, new Declare(List.copyOf(urls.keySet()), null, null, null));
    Worker worker = new Worker(Cluster.shared().log.of(fleet.name), urls, Cluster::fail);
    try (worker) {
      fleet.apply("CREATE TABLE t (a int)").assertCommitted();
      nodes.get(20).byHand("INSERT INTO t VALUES (NULL)");
      fleet
          .apply(
              "CREATE INDEX CONCURRENTLY ON t (a); ALTER TABLE t ALTER a SET NOT NULL",
              "--lock-budget",
              "1m")
          .assertAborted("23502", 1);
      assertThat(fleet.apply("CREATE INDEX CONCURRENTLY kept ON t (a)").assertCommitted().err())
          .containsPattern("  nodes: \\d+ [a-z]+")
          .doesNotContainPattern("node \\w+: (staging|ready|prepar)");
    }
    assertThat(nodes).allMatch(node -> node.indexes().equals(List.of("kept")) && !node.holdsVote());
  }
}
