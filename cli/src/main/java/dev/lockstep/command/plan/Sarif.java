package dev.lockstep.command.plan;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.client.HttpApi;
import java.util.List;

/** Annotations as a log of SARIF 2.1.0. */
final class Sarif {
  private Sarif() {}

  static ObjectNode of(List<Annotation> annotations) {
    ObjectNode log =
        JsonNodeFactory.instance
            .objectNode()
            .put("$schema", "https://json.schemastore.org/sarif-2.1.0.json")
            .put("version", "2.1.0");
    ObjectNode run = log.putArray("runs").addObject();
    ArrayNode rules =
        run.putObject("tool").putObject("driver").put("name", "Lockstep").putArray("rules");
    annotations.stream()
        .map(Annotation::rule)
        .distinct()
        .forEach(
            rule ->
                rules
                    .addObject()
                    .put("id", rule)
                    .putObject("shortDescription")
                    .put("text", rule.replace('-', ' ')));
    ArrayNode results = run.putArray("results");
    ArrayNode notices =
        run.putArray("invocations")
            .addObject()
            .put(
                "executionSuccessful",
                annotations.stream().noneMatch(each -> each.rule().equals("refused")))
            .putArray("toolExecutionNotifications");
    for (Annotation annotation : annotations) {
      // Code scanning rejects a result that has no location.
      boolean isResult = annotation.file() != null || annotation.line() != null;
      ObjectNode entry =
          (isResult ? results : notices)
              .addObject()
              .put("level", annotation.level() == Annotation.Level.ERROR ? "error" : "warning");
      entry.putObject("message").put("text", annotation.message());
      if (isResult) {
        ObjectNode place =
            entry
                .put("ruleId", annotation.rule())
                .putArray("locations")
                .addObject()
                .putObject("physicalLocation");
        place
            .putObject("artifactLocation")
            .put("uri", uri(requireNonNullElse(annotation.file(), "stdin")));
        place.putObject("region").put("startLine", requireNonNullElse(annotation.line(), 1));
      }
      if (annotation.level() == Annotation.Level.ALLOWED) {
        entry.putArray("suppressions").addObject().put("kind", "inSource");
      }
    }
    return log;
  }

  private static String uri(String file) {
    return (file.startsWith("/") ? "file://" : "") + HttpApi.encode(file).replace("%2F", "/");
  }
}
