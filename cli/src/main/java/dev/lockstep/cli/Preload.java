package dev.lockstep.cli;

import dev.lockstep.alone.HeadStart;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Loads the classes that client commands need, for the launcher's archive. It takes a script on
 * standard input, and connects to nothing.
 */
public final class Preload {
  /**
   * The jars that are loaded whole, because only a database or a server would lead to their
   * classes.
   */
  private static final Pattern WHOLE =
      Pattern.compile(
          "(lockstep|(lockstep-(schemas|sql|core|workers|migrations)|lockstep-\\d|postgresql|jackson-(core|databind)).*)\\.jar");

  /** Likewise, Java's packages. */
  private static final List<String> NETWORK =
      List.of("java.base/java/net", "java.base/sun/net", "java.base/sun/nio/ch", "jdk.net/jdk/net");

  private Preload() {}

  public static void main(String[] arguments) throws IOException {
    HeadStart.forNodes();
    HeadStart.forAServer();
    Lockstep.run(
        new PrintWriter(Writer.nullWriter()),
        new PrintWriter(Writer.nullWriter()),
        "plan",
        "--json",
        "-");
    Path own = Path.of(System.getProperty("java.class.path"));
    try (Stream<Path> libraries = Files.list(own.resolveSibling("lib"))) {
      for (Path jar : Stream.concat(Stream.of(own), libraries).toList()) {
        if (WHOLE.matcher(jar.getFileName().toString()).matches()) {
          try (JarFile file = new JarFile(jar.toFile())) {
            file.stream().map(JarEntry::getName).forEach(Preload::load);
          }
        }
      }
    }
    for (String folder : NETWORK) {
      try (Stream<Path> files = Files.walk(Path.of(URI.create("jrt:/" + folder)))) {
        files.forEach(file -> load(file.toString().replaceFirst("/modules/[^/]+/", "")));
      }
    }
  }

  private static void load(String file) {
    try {
      if (file.endsWith(".class")) {
        Class.forName(
            file.replaceFirst("\\.class$", "").replace('/', '.'),
            false,
            Preload.class.getClassLoader());
      }
    } catch (ClassNotFoundException | LinkageError optional) {
      // It is for a library or a platform that is not here.
    }
  }
}
