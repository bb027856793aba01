package dev.lockstep.command.node;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.doctor.Doctor;
import dev.lockstep.document.DoctorReport;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.NodeArguments;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep doctor}. */
@CommandLine.Command(
    name = "doctor",
    description = "Check each node, and say how to mend what is lacking. Exits 1 on an error.",
    footer = "%nExamples:%n  lockstep doctor%n  lockstep doctor --node eu=env:EU_URL")
public final class DoctorCommand implements Callable<Integer> {
  @Mixin NodeOptions nodes;

  @Option(names = "--strict", description = "Exit 1 on a warning too.")
  boolean strict;

  @Mixin ClientOptions options;

  @Override
  public Integer call() {
    if (!nodes.areGiven()) {
      nodes.requireNoneOfItsFlags();
    }
    DoctorReport report =
        nodes.areGiven() ? examine(nodes.fleet(options)) : options.server().doctor();
    options.output().result(report, DoctorCommand::describe);
    return report.errors() + (strict ? report.warnings() : 0) > 0 ? Exit.FAILED : Exit.DONE;
  }

  private DoctorReport examine(FleetSetup fleet) {
    Map<String, NodeUrl> urls = new LinkedHashMap<>(NodeArguments.requireUrls(fleet.nodes()));
    urls.keySet().removeAll(nodes.without());
    Tenancy tenancy =
        fleet.tenants() == null ? null : Tenancy.newBuilder().setPattern(fleet.tenants()).build();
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
