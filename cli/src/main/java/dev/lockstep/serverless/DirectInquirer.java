package dev.lockstep.serverless;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Ignored;
import dev.lockstep.log.Threads;
import dev.lockstep.probe.Drift;
import dev.lockstep.probe.Histories;
import dev.lockstep.probe.Inquirer;
import dev.lockstep.query.MigrationReports;
import dev.lockstep.query.NodeReports;
import dev.lockstep.schemas.Probe;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.TenantMigrations;
import java.net.URLDecoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** The fleet as its ledgers tell it, with nodes that are asked directly. */
record DirectInquirer(FleetView fleet, Visits visits) implements Inquirer {
  @Override
  public <T> T query(Function<FleetView, T> query) {
    return query.apply(fleet);
  }

  /** Each answer has time limits of its own. */
  @Override
  public Map<String, Object> ask(List<String> nodes, Inquiry inquiry, Duration patience)
      throws InterruptedException {
    Probe probe = inquiry.probe("", List.of(), fleet.tenancy());
    String fleetId = fleet.id();
    return Threads.each(
            nodes, node -> Map.<String, Object>entry(node, visits.of(node).answer(probe, fleetId)))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** The answer to a GET, if it needs no log. */
  Optional<JsonNode> get(String path) throws InterruptedException {
    boolean ofTenants = fleet.tenancy() != null && !parameter(path, "shared").contains("true");
    return Optional.ofNullable(
        switch (path.split("\\?", 2)[0]) {
          case "/migrations" ->
              MigrationReports.of(fleet, ofTenants ? TenantMigrations.PREFIX : "");
          case "/migrations/foreign" -> Histories.of(this, parameter(path, "table"), ofTenants);
          case "/nodes" -> NodeReports.nodes(fleet, node -> Optional.empty());
          case "/drift" -> drift(Ignored.require(parameter(path, "ignore")));
          default -> null;
        });
  }

  /**
   * A node that is behind may lack rows that no schema shows, and what it lacks is not to be mended
   * by hand.
   */
  private ObjectNode drift(List<String> ignore) throws InterruptedException {
    visits.requireNoTwins();
    ObjectNode report = new Drift(this, ignore).report();
    for (NodeView node : fleet.nodes()) {
      if (!node.isMember()) {
        report
            .put("complete", false)
            .withArrayProperty("behind")
            .addObject()
            .put("node", node.name())
            .put("version", node.version());
        report.path("differences").forEach(difference -> ((ObjectNode) difference).putNull("mend"));
      }
    }
    return report;
  }

  private static List<String> parameter(String path, String name) {
    return Pattern.compile("[?&]" + name + "=([^&]*)")
        .matcher(path)
        .results()
        .map(found -> URLDecoder.decode(found.group(1), UTF_8))
        .toList();
  }
}
