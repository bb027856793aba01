package dev.lockstep.command.node;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.client.SagaText;
import dev.lockstep.config.NodeArguments;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.doctor.Doctor;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.probe.Checkups;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.terminal.Exit;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep doctor}. */
@CommandLine.Command(
    name = "doctor",
    description = "Check each node, and say how to mend what is lacking. Exits 1 on an error.",
    footer = "%nExamples:%n  lockstep doctor%n  lockstep doctor --node eu=env:EU_URL")
public final class DoctorCommand implements Callable<Integer> {
  @Option(
      names = "--node",
      paramLabel = "NAME=URL",
      description = "Check these databases from here, with no server.")
  List<String> nodes = new ArrayList<>();

  @Option(
      names = "--tenants",
      paramLabel = "PATTERN",
      description = "With --node: the schemas that are tenants.")
  @Nullable String tenants;

  @Option(names = "--strict", description = "Exit 1 on a warning too.")
  boolean strict;

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    JsonNode report =
        nodes.isEmpty()
            ? options.client().get("/doctor")
            : examine(
                NodeArguments.readWithUrls(nodes),
                tenants == null
                    ? null
                    : new Tenancy(TenantPattern.require(tenants), 0L, false, 0L, 0L));
    options.output().result(report, DoctorCommand::describe);
    return report.path("errors").asInt() + (strict ? report.path("warnings").asInt() : 0) > 0
        ? Exit.FAILED
        : Exit.DONE;
  }

  private static JsonNode examine(Map<String, NodeUrl> urls, @Nullable Tenancy tenancy) {
    Map<String, List<Finding>> findings = new LinkedHashMap<>();
    urls.forEach(
        (name, url) ->
            findings.put(
                name,
                Doctor.examine(
                        url,
                        (int)
                            urls.values().stream()
                                .filter(other -> other.server().equals(url.server()))
                                .count(),
                        name,
                        tenancy)
                    .getFindings()));
    return Checkups.report(findings);
  }

  /** Nodes with the same findings are told together. */
  private static String describe(JsonNode report) {
    Map<String, List<String>> groups = new LinkedHashMap<>();
    for (JsonNode node : report.path("nodes")) {
      List<JsonNode> failed =
          node.path("checks").valueStream().filter(check -> check.hasNonNull("fix")).toList();
      String findings =
          failed.isEmpty()
              ? " all " + node.path("checks").size() + " checks pass\n"
              : failed.stream()
                  .map(
                      check ->
                          "\n  "
                              + SagaText.field(check, "level")
                              + " ("
                              + SagaText.field(check, "check")
                              + "): "
                              + SagaText.field(check, "message")
                              + "\n    Fix: "
                              + SagaText.field(check, "fix"))
                  .collect(Collectors.joining("", "", "\n"));
      groups.computeIfAbsent(findings, same -> new ArrayList<>()).add(SagaText.field(node, "name"));
    }
    return groups.entrySet().stream()
            .map(
                group ->
                    (group.getValue().size() == 1 ? "Node " : "Nodes ")
                        + String.join(", ", group.getValue())
                        + ":"
                        + group.getKey())
            .collect(Collectors.joining())
        + Texts.count(report.path("errors").asLong(), "error")
        + ", "
        + Texts.count(report.path("warnings").asLong(), "warning")
        + ".";
  }
}
