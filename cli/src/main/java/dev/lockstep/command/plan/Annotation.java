package dev.lockstep.command.plan;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.HazardReport;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Source;
import dev.lockstep.output.Stop;
import dev.lockstep.tools.FilesRefused;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A hazard, warning or refusal of {@code plan}, as a pipeline shows it beside the file. {@code
 * rule} is a hazard's type, or {@code refused}, {@code obstacle} or {@code warning}.
 */
record Annotation(
    String rule, Level level, @Nullable String file, @Nullable Integer line, String message) {
  enum Level {
    ERROR,
    WARNING,
    ALLOWED
  }

  /** {@code script} is the file of hazards that name none. */
  static List<Annotation> of(
      List<HazardReport> hazards,
      List<String> warnings,
      String script,
      Predicate<HazardReport> fails) {
    return Stream.concat(
            hazards.stream()
                .map(
                    hazard ->
                        new Annotation(
                            hazard.type(),
                            hazard.allowed()
                                ? Level.ALLOWED
                                : fails.test(hazard) ? Level.ERROR : Level.WARNING,
                            relative(requireNonNullElse(hazard.file(), script)),
                            hazard.line(),
                            hazard.message() + ".\nSafer: " + hazard.safer())),
            warnings.stream()
                .map(warning -> new Annotation("warning", Level.WARNING, null, null, warning)))
        .toList();
  }

  static Annotation obstacle(Source.Place place, String message) {
    return new Annotation(
        "obstacle", Level.ERROR, relative(place.path().toString()), place.line(), message);
  }

  static List<Annotation> of(Problem refused, @Nullable String script) {
    if (refused instanceof FilesRefused files) {
      return files.faults.stream()
          .map(
              fault ->
                  new Annotation(
                      "refused",
                      Level.ERROR,
                      relative(fault.path().toString()),
                      fault.line(),
                      fault.message()))
          .toList();
    }
    return List.of(
        new Annotation(
            "refused",
            Level.ERROR,
            script == null ? null : relative(script),
            refused instanceof Stop stop ? stop.line() : null,
            String.valueOf(refused.getMessage())));
  }

  /** Both formats want a path from the repository's root, which is where a pipeline runs. */
  private static @Nullable String relative(String file) {
    Path here = Path.of("").toAbsolutePath();
    Path path = Path.of(file).toAbsolutePath().normalize();
    return file.equals("-")
        ? null
        : (path.startsWith(here) ? here.relativize(path) : path)
            .toString()
            .replace(File.separatorChar, '/');
  }

  /** A workflow command. Users' text cannot end it, or begin another. */
  String forGitHub() {
    return "::"
        + (level == Level.ERROR ? "error" : level == Level.WARNING ? "warning" : "notice")
        + " "
        + (file == null
            ? ""
            : "file=" + escaped(file).replace(":", "%3A").replace(",", "%2C") + ",")
        + (line == null ? "" : "line=" + line + ",")
        + "title=lockstep "
        + rule
        + (level == Level.ALLOWED ? " (allowed)" : "")
        + "::"
        + escaped(message);
  }

  private static String escaped(String text) {
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A");
  }
}
