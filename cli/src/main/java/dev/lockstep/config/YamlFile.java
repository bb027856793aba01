package dev.lockstep.config;

import dev.lockstep.input.Problem;
import dev.lockstep.output.Scripts;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * Reads a YAML file. A mistake names its key and line, but never a value, which may be a password.
 */
final class YamlFile {
  /** A value, with the keys that lead to it. */
  record Value(String key, int line, Node node) {}

  private final Path file;

  YamlFile(Path file) {
    this.file = file;
  }

  /** The entries under the file's one key. */
  Map<String, Value> under(String key) {
    Value root = parse(key);
    Value value = entries(root, key).get(key);
    if (value == null) {
      throw mistake(root, "the key " + key + " is missing");
    }
    return entries(value);
  }

  private Value parse(String key) {
    try (InputStream in = Files.newInputStream(file)) {
      Node root =
          new Yaml(new LoaderOptions()).compose(new org.yaml.snakeyaml.reader.UnicodeReader(in));
      if (root == null) {
        throw new Problem(file + " is empty; it needs the key " + key);
      }
      return new Value("", 1, root);
    } catch (IOException e) {
      throw new Problem("cannot read " + file + ": " + Scripts.describe(e), e);
    } catch (MarkedYAMLException e) {
      // Its message would quote the line.
      throw new Problem(
          file
              + ", line "
              + (e.getProblemMark().getLine() + 1)
              + ": not valid YAML: "
              + e.getProblem().replaceAll("(undefined alias|undefined tag handle).*", "$1"));
    } catch (YAMLException e) {
      throw new Problem("cannot read " + file + " as YAML in UTF-8: " + Problem.rootMessage(e), e);
    }
  }

  /** One text counts as a list of one. */
  List<String> texts(Value value) {
    return value.node() instanceof SequenceNode list
        ? list.getValue().stream()
            .map(item -> text(new Value(value.key(), line(item), item)))
            .toList()
        : isNull(value) ? List.of() : List.of(text(value));
  }

  boolean flag(Value value) {
    if (!text(value).matches("(?i)true|yes|on|false|no|off")) {
      throw mistake(value, "expected true or false");
    }
    return text(value).matches("(?i)true|yes|on");
  }

  /** With no keys given, any is allowed. */
  Map<String, Value> entries(Value value, String... allowed) {
    Map<String, Value> entries = new LinkedHashMap<>();
    if (isNull(value)) {
      return entries;
    }
    if (!(value.node() instanceof MappingNode mapping)) {
      throw mistake(
          value,
          "expected lines of the form " + (allowed.length == 0 ? "name" : allowed[0]) + ": ...");
    }
    for (NodeTuple tuple : mapping.getValue()) {
      String key = tuple.getKeyNode() instanceof ScalarNode scalar ? scalar.getValue() : "";
      Value entry =
          new Value(
              (value.key().isEmpty() ? "" : value.key() + ".")
                  + (key.matches("[\\w.@* -]{1,80}") ? key : "?"),
              line(tuple.getKeyNode()),
              tuple.getValueNode());
      if (allowed.length > 0 && !List.of(allowed).contains(key)) {
        throw mistake(entry, "unknown key; here it can be " + String.join(", ", allowed));
      }
      if (entries.put(key, entry) != null) {
        throw mistake(entry, "this key is given twice");
      }
    }
    return entries;
  }

  String text(Value value) {
    if (!(value.node() instanceof ScalarNode scalar) || isNull(value)) {
      throw mistake(value, "expected text");
    }
    return scalar.getValue();
  }

  <T> T at(Value value, Supplier<T> reading) {
    try {
      return reading.get();
    } catch (Problem e) {
      throw mistake(value, String.valueOf(e.getMessage()));
    }
  }

  Problem mistake(Value value, String what) {
    return new Problem(
        file
            + ", line "
            + value.line()
            + ": "
            + (value.key().isEmpty() ? "" : value.key() + ": ")
            + what);
  }

  static boolean isNull(Value value) {
    return value.node().getTag().equals(Tag.NULL);
  }

  private static int line(Node node) {
    return node.getStartMark().getLine() + 1;
  }
}
