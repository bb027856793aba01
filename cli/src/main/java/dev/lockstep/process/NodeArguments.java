package dev.lockstep.process;

import dev.lockstep.events.Names;
import dev.lockstep.events.Problem;
import dev.lockstep.postgres.NodeUrl;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Reads {@code --node NAME[=URL]}. Its errors never repeat the argument, which may hold a password.
 */
final class NodeArguments {
  /** Every name, and the URLs of those that have one. */
  record Nodes(List<String> names, Map<String, NodeUrl> urls) {}

  private NodeArguments() {}

  static Nodes read(List<String> arguments) {
    Set<String> names = new LinkedHashSet<>();
    Map<String, NodeUrl> urls = new LinkedHashMap<>();
    Map<String, String> byPlace = new HashMap<>();
    for (String argument : arguments) {
      String[] parts = argument.split("=", 2);
      if (parts[0].contains("://")) {
        throw new Problem(
            "--node needs a name before the URL, as in --node a=postgres://host/database");
      }
      String name = Names.require("node", parts[0]);
      if (!names.add(name)) {
        throw new Problem("node " + name + " is given twice");
      }
      if (parts.length == 2) {
        NodeUrl url = url(name, parts[1]);
        String twin = byPlace.put(url.toString(), name);
        if (twin != null) {
          throw new Problem("nodes " + twin + " and " + name + " are the same database");
        }
        urls.put(name, url);
      }
    }
    return new Nodes(List.copyOf(names), urls);
  }

  private static NodeUrl url(String name, String text) {
    try {
      return NodeUrl.parse(text, System.getenv());
    } catch (Problem e) {
      throw new Problem("node " + name + ": " + e.getMessage(), e);
    }
  }
}
