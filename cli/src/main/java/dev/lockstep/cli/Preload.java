package dev.lockstep.cli;

import dev.lockstep.alone.HeadStart;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.LoggerFactory;

/**
 * Loads the classes that client commands need, for the launcher's archive. It takes a script on
 * standard input, and connects to nothing.
 */
public final class Preload {
  /** The jars that are loaded whole, because only a database would lead to their classes. */
  private static final Pattern WHOLE =
      Pattern.compile("(lockstep|lockstep-(schemas|sql|core|workers)-.*|postgresql-.*)\\.jar");

  private Preload() {}

  public static void main(String[] arguments) throws IOException {
    HeadStart.take();
    var unused = LoggerFactory.getILoggerFactory();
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
          load(jar);
        }
      }
    }
  }

  private static void load(Path jar) throws IOException {
    try (JarFile file = new JarFile(jar.toFile())) {
      for (String entry :
          file.stream().map(JarEntry::getName).filter(name -> name.endsWith(".class")).toList()) {
        try {
          Class.forName(
              entry.replaceFirst("\\.class$", "").replace('/', '.'),
              false,
              Preload.class.getClassLoader());
        } catch (ClassNotFoundException | LinkageError optional) {
          // It is for a library or a platform that is not here.
        }
      }
    }
  }
}
