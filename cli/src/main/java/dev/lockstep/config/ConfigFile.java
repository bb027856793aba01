package dev.lockstep.config;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Durations;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Names;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.setup.Discover;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.Init;
import dev.lockstep.setup.NodeArguments;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.yaml.snakeyaml.nodes.MappingNode;

/** Reads the file of {@code --config}. */
public final class ConfigFile {
  private final Path file;
  private final YamlFile yaml;

  /** A worker runs no init script, and may not have it. */
  private final boolean readsInit;

  private ConfigFile(Path file, boolean readsInit) {
    this.file = file;
    this.readsInit = readsInit;
    yaml = new YamlFile(file);
  }

  public static List<FleetSetup> read(Path file) {
    return new ConfigFile(file, true).fleets();
  }

  public static List<FleetSetup> readForWorker(Path file) {
    return new ConfigFile(file, false).fleets();
  }

  private List<FleetSetup> fleets() {
    return yaml.under("fleets").entrySet().stream()
        .map(fleet -> fleet(fleet.getKey(), fleet.getValue()))
        .toList();
  }

  private FleetSetup fleet(String name, YamlFile.Value fleet) {
    yaml.at(fleet, () -> Names.require("fleet", name));
    Map<String, YamlFile.Value> keys =
        yaml.entries(fleet, "nodes", "discover", "init", "ignore", "tenants", "secondApprover");
    NodeArguments nodes = new NodeArguments();
    Optional.ofNullable(keys.get("nodes"))
        .ifPresent(
            listed -> yaml.entries(listed).forEach((node, value) -> add(nodes, node, value)));
    return new FleetSetup(
        name,
        nodes.nodes(),
        Optional.ofNullable(keys.get("init")).filter(any -> readsInit).map(this::init).orElse(null),
        Optional.ofNullable(keys.get("ignore")).map(this::patterns).orElse(List.of()),
        Optional.ofNullable(keys.get("tenants")).map(this::tenants).orElse(null),
        Optional.ofNullable(keys.get("secondApprover")).map(yaml::flag).orElse(null),
        Optional.ofNullable(keys.get("discover")).map(this::discover).orElse(null));
  }

  private Discover discover(YamlFile.Value value) {
    Map<String, YamlFile.Value> keys =
        yaml.entries(value, "url", "query", "every", "passwordCommand");
    YamlFile.Value url = keys.get("url");
    YamlFile.Value query = keys.get("query");
    if (url == null || query == null) {
      throw yaml.mistake(value, "it needs a url and a query");
    }
    String text = yaml.text(url);
    String sql = yaml.text(query);
    NodeUrl parsed = yaml.at(url, () -> NodeUrl.parse(text, System.getenv()));
    NodeUrl login =
        Optional.ofNullable(keys.get("passwordCommand"))
            .map(yaml::text)
            .map(parsed::withPasswordCommand)
            .orElse(parsed);
    Optional<String> every = Optional.ofNullable(keys.get("every")).map(yaml::text);
    return yaml.at(
        value,
        () ->
            new Discover(
                login,
                sql,
                every.map(time -> Durations.parse("every", time)).orElse(Discover.EVERY)));
  }

  private void add(NodeArguments nodes, String name, YamlFile.Value node) {
    Map<String, YamlFile.Value> keys =
        node.node() instanceof MappingNode
            ? yaml.entries(node, "url", "passwordCommand")
            : Map.of("url", node);
    YamlFile.Value url = keys.get("url");
    String text = url == null || YamlFile.isNull(url) ? null : yaml.text(url);
    String command = Optional.ofNullable(keys.get("passwordCommand")).map(yaml::text).orElse(null);
    if (text == null && command != null) {
      throw yaml.mistake(node, "a passwordCommand goes with a url");
    }
    yaml.at(
        requireNonNullElse(url, node),
        () ->
            nodes.add(
                name,
                text,
                parsed -> command == null ? parsed : parsed.withPasswordCommand(command)));
  }

  private Init init(YamlFile.Value value) {
    String path = yaml.text(value);
    if (path.contains("://")) {
      throw yaml.mistake(value, "expected a file's path");
    }
    return yaml.at(value, () -> Init.read(file.toAbsolutePath().resolveSibling(path).toString()));
  }

  private String tenants(YamlFile.Value value) {
    String pattern = yaml.text(value);
    return yaml.at(value, () -> TenantPattern.require(pattern));
  }

  private List<String> patterns(YamlFile.Value value) {
    List<String> patterns = yaml.texts(value);
    yaml.at(value, () -> new Ignored(patterns));
    return patterns;
  }
}
