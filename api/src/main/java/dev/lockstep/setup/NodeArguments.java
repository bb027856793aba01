package dev.lockstep.setup;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Collects nodes given as {@code NAME[=URL]}. Its errors never repeat the argument, which may hold
 * a password.
 */
public final class NodeArguments {
  /** Every name, and the URLs of those that have one. */
  public record Nodes(List<String> names, Map<String, NodeUrl> urls) {}

  private final Set<String> names = new LinkedHashSet<>();
  private final Map<String, NodeUrl> urls = new LinkedHashMap<>();
  private final Map<String, String> byPlace = new HashMap<>();

  public static Nodes read(List<String> arguments) {
    NodeArguments nodes = new NodeArguments();
    for (String argument : arguments) {
      nodes.add(name(argument), url(argument), UnaryOperator.identity());
    }
    return nodes.nodes();
  }

  public static Map<String, NodeUrl> requireUrls(Nodes nodes) {
    if (nodes.urls().size() < nodes.names().size()) {
      throw new Problem("each node needs its URL here, as in --node NAME=postgres://host/database");
    }
    return nodes.urls();
  }

  public static String name(String argument) {
    String name = argument.split("=", 2)[0];
    if (name.contains("://")) {
      throw new Problem("a node needs a name before the URL, as in a=postgres://host/database");
    }
    return Names.require("node", name);
  }

  public static @Nullable String url(String argument) {
    return argument.contains("=") ? argument.split("=", 2)[1] : null;
  }

  /** {@code login} completes its URL. */
  public NodeArguments add(String name, @Nullable String text, UnaryOperator<NodeUrl> login) {
    Names.require("node", name);
    return add(name, text == null ? null : login.apply(parse(name, text)));
  }

  NodeArguments add(String name, @Nullable NodeUrl url) {
    if (!names.add(name)) {
      throw new Problem("node " + name + " is given twice");
    }
    if (url != null) {
      String twin = byPlace.put(url.place(), name);
      if (twin != null) {
        throw new Problem("nodes " + twin + " and " + name + " are the same database");
      }
      urls.put(name, url);
    }
    return this;
  }

  public Nodes nodes() {
    return new Nodes(List.copyOf(names), urls);
  }

  public static NodeUrl parse(String name, String text) {
    try {
      return NodeUrl.parse(text, System.getenv());
    } catch (Problem e) {
      throw new Problem("node " + name + ": " + e.getMessage(), e);
    }
  }
}
