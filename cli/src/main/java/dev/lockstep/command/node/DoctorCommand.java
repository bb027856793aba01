package dev.lockstep.command.node;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.doctor.Doctor;
import dev.lockstep.document.DoctorReport;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Threads;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.NodeArguments;
import java.util.ArrayList;
import java.util.Collections;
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
  private static final int SHOWN = 3;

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
    Map<String, List<Finding>> findings = Collections.synchronizedMap(new LinkedHashMap<>());
    urls.keySet().forEach(name -> findings.put(name, List.of()));
    // An instance gets one connection at a time, because connections may be what it lacks.
    Threads.forEach(
        urls.entrySet().stream()
            .collect(Collectors.groupingBy(node -> node.getValue().server()))
            .values(),
        sharing ->
            sharing.forEach(
                node ->
                    findings.put(
                        node.getKey(),
                        Doctor.examine(node.getValue(), sharing.size(), node.getKey(), tenancy)
                            .getFindings())));
    return DoctorReport.of(findings);
  }

  /**
   * Nodes that fail the same checks are told together. Where their words differ, only the first few
   * are.
   */
  static String describe(DoctorReport report) {
    Map<List<String>, Map<String, List<String>>> groups = new LinkedHashMap<>();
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
                              + check.check()
                              + "): "
                              + check.message()
                              + "\n   Fix: "
                              + check.fix())
                  .collect(Collectors.joining("", "", "\n"));
      groups
          .computeIfAbsent(
              failed.stream().map(check -> check.level() + check.check()).toList(),
              same -> new LinkedHashMap<>())
          .computeIfAbsent(findings, same -> new ArrayList<>())
          .add(node.name());
    }
    StringBuilder text = new StringBuilder();
    for (Map<String, List<String>> alike : groups.values()) {
      alike.entrySet().stream()
          .limit(SHOWN)
          .forEach(group -> text.append(nodes(group.getValue()) + ":" + group.getKey()));
      List<String> rest = alike.values().stream().skip(SHOWN).flatMap(List::stream).toList();
      text.append(
          rest.isEmpty()
              ? ""
              : nodes(rest) + ": the same checks fail; --json has the words for each.\n");
    }
    return text
        + Texts.count(report.errors(), "error")
        + ", "
        + Texts.count(report.warnings(), "warning")
        + ".";
  }

  private static String nodes(List<String> names) {
    return (names.size() == 1 ? "Node " : "Nodes ") + Texts.names(names);
  }
}
