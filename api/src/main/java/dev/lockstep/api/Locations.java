package dev.lockstep.api;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Problem;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLDecoder;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Opens the folders that locations name. One may be inside a jar, and that inside another. */
final class Locations implements AutoCloseable {
  private static final String CLASSPATH = "classpath:";

  private final ClassLoader loader;
  private final Deque<FileSystem> archives = new ArrayDeque<>();

  Locations(ClassLoader loader) {
    this.loader = loader;
  }

  List<Path> open(List<String> locations) {
    List<Path> roots = new ArrayList<>();
    for (String location : locations) {
      try {
        roots.addAll(
            location.startsWith(CLASSPATH)
                ? onClassPath(location)
                : List.of(Path.of(location.replaceFirst("^filesystem:", ""))));
      } catch (IOException | URISyntaxException | InvalidPathException e) {
        throw new Problem("cannot read " + location + ": " + Problem.rootMessage(e), e);
      }
    }
    return roots;
  }

  /** Every entry of the class path that has the folder gives its files. */
  private List<Path> onClassPath(String location) throws IOException, URISyntaxException {
    String folder = location.substring(CLASSPATH.length()).replaceAll("^/+|/+$", "");
    Map<String, URL> found = new LinkedHashMap<>();
    loader.resources(folder).forEach(url -> found.putIfAbsent(url.toString(), url));
    if (found.isEmpty() || folder.isEmpty()) {
      throw new Problem(location + ": no such folder on the class path");
    }
    List<Path> roots = new ArrayList<>();
    for (URL url : found.values()) {
      if (!url.getProtocol().matches("file|jar")) {
        throw new Problem(
            location
                + " is behind a class loader's own protocol, "
                + url.getProtocol()
                + "; give a path instead");
      }
      roots.add(url.getProtocol().equals("file") ? Path.of(url.toURI()) : inArchive(url));
    }
    return roots;
  }

  /**
   * As in {@code jar:file:/app.jar!/db}, or in Spring Boot's {@code
   * jar:nested:/app.jar/!BOOT-INF/classes/!/db}.
   */
  private Path inArchive(URL url) throws IOException, URISyntaxException {
    String[] parts = url.getFile().replaceFirst("^nested:(.*?)/!", "file:$1!/").split("!/", -1);
    Path path = Path.of(new URI(parts[0]));
    for (int i = 1; i < parts.length; i++) {
      if (!Files.isDirectory(path)) {
        archives.push(FileSystems.newFileSystem(path));
        path = archives.getFirst().getPath("/");
      }
      path = path.resolve(URLDecoder.decode(parts[i].replace("+", "%2B"), UTF_8));
    }
    return path;
  }

  @Override
  public void close() {
    try {
      while (!archives.isEmpty()) {
        archives.pop().close();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
