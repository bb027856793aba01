package dev.lockstep.process;

import dev.lockstep.input.Problem;
import dev.lockstep.log.PrivateFiles;
import dev.lockstep.output.Scripts;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The URLs that were given with {@code node add}, or that a query has given, in a file that only
 * its owner can read: one {@code FLEET/NODE=URL} to a line.
 */
final class RememberedUrls {
  /**
   * After a node's key: the fingerprint of the URL in the flags or the config whose place the
   * remembered one takes.
   */
  private static final String REPLACES = "/replaces";

  final Path file;
  private final Properties urls = new Properties();

  RememberedUrls(Path file) {
    this.file = file;
    try {
      urls.load(new StringReader(Files.exists(file) ? Files.readString(file) : ""));
    } catch (IOException | IllegalArgumentException e) {
      throw new Problem(
          "cannot read the remembered nodes in "
              + file
              + "; mend it, or delete it and add them again",
          e);
    }
  }

  Map<String, String> all() {
    return urls.stringPropertyNames().stream()
        .filter(key -> !key.endsWith(REPLACES))
        .collect(Collectors.toMap(key -> key, urls::getProperty));
  }

  Optional<String> replaced(String key) {
    return Optional.ofNullable(urls.getProperty(key + REPLACES));
  }

  void put(String key, String url, @Nullable String replaces) {
    urls.put(key, url);
    urls.compute(key + REPLACES, (same, before) -> replaces);
    save();
  }

  /** By the names of its nodes. */
  Map<String, String> of(String fleet) {
    return all().entrySet().stream()
        .filter(each -> each.getKey().startsWith(fleet + "/"))
        .collect(
            Collectors.toMap(
                each -> each.getKey().substring(fleet.length() + 1),
                Map.Entry::getValue,
                (one, other) -> one,
                TreeMap::new));
  }

  void replace(String fleet, Map<String, String> nodes) {
    if (!nodes.equals(of(fleet))) {
      of(fleet).keySet().forEach(node -> urls.remove(fleet + "/" + node));
      nodes.forEach((node, url) -> urls.put(fleet + "/" + node, url));
      save();
    }
  }

  void remove(String key) {
    urls.remove(key + REPLACES);
    if (urls.remove(key) != null) {
      save();
    }
  }

  private void save() {
    try {
      StringWriter text = new StringWriter();
      urls.store(text, "Nodes with their URLs. This file may hold passwords.");
      PrivateFiles.write(file, text.toString());
    } catch (IOException e) {
      throw new Problem("cannot write " + file + ": " + Scripts.describe(e), e);
    }
  }
}
