package dev.lockstep.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.capture.Project;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Unchecked;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** One Django migration in 300 tenants on two nodes, in milliseconds. */
class CaptureBenchmark {
  private static final int TENANTS = 150;

  @AutoClose private final Bench bench = new Bench();

  @Test
  void againstDjangoOnceForEachTenant() {
    Project shop =
        Project.django("contenttypes", "auth")
            .djangoMigration(
                "initial",
                "",
                "migrations.CreateModel('Client', [('id', models.AutoField(primary_key=True))])");
    shop.captures();
    List<Database> ours = withTenants(shop);
    List<Database> theirs = withTenants(shop);
    List<Double> captures = new ArrayList<>();
    List<Double> wholes = new ArrayList<>();
    double django = 0;
    for (int run = 0; run < 5; run++) {
      shop.djangoMigration(
          "note",
          "",
          "migrations.AddField('client', 'note%d', models.TextField(null=True))".formatted(run));
      captures.add(Bench.process(Cli.join(new String[] {Bench.LAUNCHER}, shop.captureArguments())));
      wholes.add(captures.get(run) + migrate(shop, ours));
      if (run == 0) {
        django =
            Bench.millis(
                () ->
                    Unchecked.together(
                        theirs.stream()
                            .<Unchecked.Body>map(
                                node ->
                                    () ->
                                        IntStream.range(0, TENANTS)
                                            .forEach(i -> shop.migrate(node, "t_" + i)))
                            .toList()));
      }
    }
    assertThat(ours.get(1).columns("t_149.shop_client")).hasSize(6);
    assertThat(theirs.get(1).columns("t_149.shop_client")).hasSize(2);
    Bench.report(
        "capture and migrate in 300 tenants",
        Bench.median(wholes),
        "Django for each, two at a time",
        django);
    Bench.report(
        "the capture alone", Bench.median(captures), "Django for one tenant", django / TENANTS);
  }

  private List<Database> withTenants(Project shop) {
    List<Database> nodes = bench.nodes(2, 2);
    nodes.forEach(
        node ->
            node.byHand(
                IntStream.range(0, TENANTS)
                    .mapToObj(i -> "CREATE SCHEMA t_" + i)
                    .toArray(String[]::new)));
    migrate(shop, nodes, "--tenant-batch", "25");
    return nodes;
  }

  private static double migrate(Project shop, List<Database> nodes, String... flags) {
    return Bench.process(
        Cli.join(
            new String[] {
              Bench.LAUNCHER,
              "migrate",
              shop.captured.toString(),
              "--tenants",
              "t_*",
              "--node",
              "a=" + nodes.get(0).url(),
              "--node",
              "b=" + nodes.get(1).url()
            },
            flags));
  }
}
