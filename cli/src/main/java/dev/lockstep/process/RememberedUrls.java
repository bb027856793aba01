package dev.lockstep.process;

import dev.lockstep.events.Problem;
import dev.lockstep.terminal.Scripts;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Collectors;

/**
 * The URLs given with {@code node add}, in a file that only its owner can read: one {@code
 * FLEET/NODE=URL} to a line.
 */
final class RememberedUrls {
  private final Path file;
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
        .collect(Collectors.toMap(key -> key, urls::getProperty));
  }

  void put(String key, String url) {
    urls.put(key, url);
    save();
  }

  void remove(String key) {
    if (urls.remove(key) != null) {
      save();
    }
  }

  private void save() {
    try {
      StringWriter text = new StringWriter();
      urls.store(text, "The nodes that were added with their URLs. This file may hold passwords.");
      Path next =
          Files.createTempFile(
              file.getParent(),
              "nodes",
              ".new",
              PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
      Files.writeString(next, text.toString(), StandardOpenOption.WRITE, StandardOpenOption.SYNC);
      Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException e) {
      throw new Problem("cannot write " + file + ": " + Scripts.describe(e), e);
    }
  }
}
