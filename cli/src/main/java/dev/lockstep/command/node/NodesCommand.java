package dev.lockstep.command.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.input.Texts;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;

/** {@code lockstep nodes}. */
@CommandLine.Command(
    name = "nodes",
    description = "Show the fleet's version, and each node's state.",
    footer = "%nExample:%n  lockstep nodes --fleet shop")
public final class NodesCommand implements Callable<Integer> {
  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    options.output().result(options.client().get("/nodes"), this::describe);
    return Exit.DONE;
  }

  static String note(JsonNode node) {
    String owed =
        node.path("owedCleanup").isEmpty()
            ? ""
            : "owes the cleanup of " + SagaText.join(node.path("owedCleanup"));
    int leftOut = node.path("tenantsLeftOut").asInt();
    String tenants =
        !node.has("tenants")
            ? ""
            : Texts.count(node.path("tenants").asLong(), "tenant")
                + (leftOut == 0 ? "" : ", and " + leftOut + " left out (see lockstep tenant list)");
    return Stream.of(SagaText.field(node, "reason"), owed, tenants)
        .filter(text -> !text.isEmpty())
        .collect(Collectors.joining("; "));
  }

  private String describe(JsonNode fleet) {
    if (fleet.path("nodes").isEmpty()) {
      return "Fleet "
          + options.fleet.name()
          + " has no nodes; check --fleet, or add one with lockstep node add.";
    }
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("NODE", "STATE", "VERSION", "POSTGRES", "COMMIT", "NOTE"));
    for (JsonNode node : fleet.path("nodes")) {

      rows.add(
          Stream.concat(
                  Stream.of("name", "state", "version", "postgres", "commit")
                      .map(name -> SagaText.field(node, name)),
                  Stream.of(note(node)))
              .toList());
    }
    return "Fleet "
        + options.fleet.name()
        + " is at version "
        + fleet.path("version")
        + ".\n"
        + Output.table(rows);
  }
}
