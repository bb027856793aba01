package dev.lockstep.client;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.document.PartReport;
import dev.lockstep.document.PartReportBuilder;
import dev.lockstep.follow.NodeProgress;
import dev.lockstep.output.Meter;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.terminal.Terminal;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

class NodeProgressTest {
  private final StringWriter told = new StringWriter();
  private final Meter meter =
      new Meter(
          new Terminal(
              new CommandLine(CommandSpec.create()).setErr(new PrintWriter(told)).getCommandSpec(),
              false));

  /** The first nodes are ready. The others build, and each is slower than the one before. */
  private static List<PartReport> saga(int nodes, int ready) {
    return IntStream.range(0, nodes)
        .mapToObj(
            i ->
                PartReportBuilder.builder()
                    .name("n" + i)
                    .state(i < ready ? "ready" : "staging")
                    .commit(CommitMode.LEASED)
                    .progress(
                        i < ready
                            ? null
                            : new PartReport.Build(
                                "filling t",
                                99 - 99 * i / nodes,
                                null,
                                null,
                                null,
                                null,
                                null,
                                0,
                                0))
                    .build())
        .toList();
  }

  @Test
  void aThousandNodesFitOnAScreen() {
    assertThat(NodeProgress.table(saga(1000, 400)).replaceAll(" +", " ").lines())
        .containsExactly(
            "400 nodes ready leased",
            "600 nodes staging leased (the slowest is n990: filling t, 1%)");
  }

  @Test
  void aThousandNodesDoNotFloodAPipe() {
    for (int ready = 0; ready <= 1000; ready++) {
      NodeProgress.tellStates(meter, saga(1000, ready));
      NodeProgress.tellBuilds(meter, saga(1000, ready));
    }
    assertThat(told.toString().lines())
        .hasSizeLessThan(25)
        .startsWith("  nodes: 1000 staging", "  node n990: filling t, 1% (the slowest of 1000)")
        .contains("  nodes: 500 ready, 500 staging")
        .endsWith("  nodes: 1000 ready");
  }

  @Test
  void aFewNodesAreToldOneByOne() {
    NodeProgress.tellStates(meter, saga(3, 1));
    NodeProgress.tellBuilds(meter, saga(3, 1));
    assertThat(told.toString().lines())
        .containsExactly(
            "  node n0: ready",
            "  node n1: staging",
            "  node n2: staging",
            "  node n1: filling t, 66%",
            "  node n2: filling t, 33%");
  }
}
