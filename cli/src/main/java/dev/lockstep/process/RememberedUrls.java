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
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The URLs given with {@code node add}, in a file that only its owner can read: one {@code
 * FLEET/NODE=URL} to a line.
 */
final class RememberedUrls {
  /**
   * After a node's key: the fingerprint of the URL in the flags or the config whose place the
   * remembered one takes.
   */
  private static final String REPLACES = "/replaces";

  final Path file;
  private final Properties urls = new Properties();

  RememberedUrls(Path data) {
    file = data.resolve("nodes.properties");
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

  void remove(String key) {
    urls.remove(key + REPLACES);
    if (urls.remove(key) != null) {
      save();
    }
  }

  private void save() {
    try {
      StringWriter text = new StringWriter();
      urls.store(text, "The nodes that were added with their URLs. This file may hold passwords.");
      PrivateFiles.write(file, text.toString());
    } catch (IOException e) {
      throw new Problem("cannot write " + file + ": " + Scripts.describe(e), e);
    }
  }
}
