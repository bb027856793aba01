package dev.lockstep.command.node;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.config.NodeArguments;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.doctor.Doctor;
import dev.lockstep.document.DoctorReport;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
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
    DoctorReport report =
        nodes.isEmpty()
            ? options.server().doctor()
            : examine(
                NodeArguments.readWithUrls(nodes),
                tenants == null
                    ? null
                    : new Tenancy(TenantPattern.require(tenants), 0L, false, 0L, 0L));
    options.output().result(report, DoctorCommand::describe);
    return report.errors() + (strict ? report.warnings() : 0) > 0 ? Exit.FAILED : Exit.DONE;
  }

  private static DoctorReport examine(Map<String, NodeUrl> urls, @Nullable Tenancy tenancy) {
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
    return DoctorReport.of(findings);
  }

  /** Nodes with the same findings are told together. */
  private static String describe(DoctorReport report) {
    Map<String, List<String>> groups = new LinkedHashMap<>();
    for (DoctorReport.Node node : report.nodes()) {
      List<DoctorReport.Check> failed =
          node.checks().stream().filter(check -> check.fix() != null).toList();
      String findings =
          failed.isEmpty()
              ? " all " + node.checks().size() + " checks pass\n"
              : failed.stream()
                  .map(
                      check ->
                          "\n  "
                              + Output.cell(check.level())
                              + " ("
                              + Output.cell(check.check())
                              + "): "
                              + Output.cell(check.message())
                              + "\n    Fix: "
                              + Output.cell(check.fix()))
                  .collect(Collectors.joining("", "", "\n"));
      groups.computeIfAbsent(findings, same -> new ArrayList<>()).add(Output.cell(node.name()));
    }
    return groups.entrySet().stream()
            .map(
                group ->
                    (group.getValue().size() == 1 ? "Node " : "Nodes ")
                        + String.join(", ", group.getValue())
                        + ":"
                        + group.getKey())
            .collect(Collectors.joining())
        + Texts.count(report.errors(), "error")
        + ", "
        + Texts.count(report.warnings(), "warning")
        + ".";
  }
}
