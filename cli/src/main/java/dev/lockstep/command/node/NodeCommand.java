package dev.lockstep.command.node;

import dev.lockstep.alone.NodeOptions;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.document.NodeReport;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.output.Exit;
import dev.lockstep.request.FleetApi;
import dev.lockstep.request.JoinRequest;
import dev.lockstep.request.NewNode;
import dev.lockstep.serverless.Use;
import dev.lockstep.setup.NodeArguments;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code lockstep node}. */
@CommandLine.Command(
    name = "node",
    description = "Add, move, pause, resume or remove a node.",
    synopsisSubcommandLabel = "ACTION",
    subcommands = {
      NodeCommand.Add.class,
      NodeCommand.SetUrl.class,
      NodeCommand.Pause.class,
      NodeCommand.Resume.class,
      NodeCommand.Remove.class
    },
    footer =
        "%nExamples:%n  lockstep node add --wait ap=postgres://deploy@ap-db/app%n  lockstep node add --adopt restored=env:RESTORED_URL%n  lockstep node pause us")
public final class NodeCommand {
  /** All that a run without a server can say of a node that it has not visited. */
  private record Removed(String name, NodeReport.State state) {}

  private NodeCommand() {}

  /** The options of a node that is on its way in. */
  static final class Entering {
    @Option(
        names = "--adopt",
        description =
            "Take in a node whose ledger does not fit the log. What its ledger knows and the log has lost is recovered. Its schema must match the members'.")
    boolean adopt;

    @Option(
        names = "--as-is",
        description =
            "With --adopt: the versions that its ledger lacks have been applied by hand, so replay none.")
    boolean asIs;

    @Option(
        names = "--ignore",
        paramLabel = "PATTERN",
        description = "Node-local objects, which need not match.")
    List<String> ignore = new ArrayList<>();

    @Option(
        names = "--wait",
        description = "Follow the node until it is active. Exits 1 if something stops it.")
    boolean wait;

    @Option(
        names = "--timeout",
        paramLabel = "D",
        description = "Stop waiting after this long. The node goes on.")
    @Nullable Duration timeout;

    int send(Client client, ClientOptions options, Function<FleetApi, NodeReport> request) {
      if (timeout != null && !wait) {
        throw new Problem("--timeout goes with --wait");
      }
      NodeReport node = request.apply(client.api());
      return wait
          ? JoinProgress.follow(
              client,
              options.output(),
              node.name(),
              timeout,
              !options.has("--node") && !options.has("--config"))
          : show(options, node);
    }
  }

  @CommandLine.Command(
      name = "add",
      description = "Add a node. It catches up, and becomes a member once its schema matches.")
  static final class Add implements Callable<Integer> {
    @Parameters(
        paramLabel = "NAME[=URL]",
        description =
            "With a URL, the server runs the node's worker and remembers the URL. env:VARIABLE is read here if it is set here, and otherwise by the server.")
    String node;

    @Option(
        names = "--from",
        paramLabel = "MEMBER",
        description = "First give the empty database this member's schema, through pg_dump.")
    @Nullable String from;

    @Option(
        names = "--with-rows",
        paramLabel = "TABLE",
        description = "With --from: copy this table's rows too.")
    List<String> withRows = new ArrayList<>();

    @Mixin Entering entering;
    @Mixin NodeOptions others;
    @Mixin ClientOptions options;

    @Override
    public Integer call() throws Exception {
      String name = NodeArguments.name(node);
      String url = urlToSend(node);
      NewNode body =
          new NewNode(name, url, from, withRows, entering.adopt, entering.asIs, entering.ignore);
      if (!others.areGiven()) {
        return others.run(
            options,
            Use.MANAGES,
            null,
            client -> entering.send(client, options, api -> api.addNode(body)));
      }
      if (url == null) {
        throw new Problem(
            "without a server a node needs its URL, as in " + name + "=postgres://host/database");
      }
      NodeUrl parsed = NodeArguments.parse(name, url);
      entering.wait = true;
      return others.alone(
          options,
          Use.MANAGES,
          name,
          null,
          run -> {
            if (from == null && !entering.adopt) {
              run.requireAbleToCatchUp(name, parsed);
            }
            int exit = entering.send(run.client(), options, api -> api.addNode(body));
            if (exit == Exit.DONE) {
              run.noteMember(name, parsed);
              others.remindOfTheFile(options, name, true);
            }
            return exit;
          });
    }
  }

  @CommandLine.Command(
      name = "set-url",
      description =
          "Give a node that the server serves another URL, as after a failover or a new password. The URL must lead to that node's ledger.")
  static final class SetUrl implements Callable<Integer> {
    @Parameters(
        paramLabel = "NAME=URL",
        description = "env:VARIABLE is read here if it is set here, and otherwise by the server.")
    String node;

    @Mixin ClientOptions options;

    @Override
    public Integer call() {
      String url = urlToSend(node);
      if (url == null) {
        throw new Problem("give the node with its new URL, as in eu=postgres://host/database");
      }
      NodeReport moved = options.server().moveNode(NodeArguments.name(node), url);
      options
          .output()
          .result(
              moved,
              report ->
                  "Node "
                      + report.name()
                      + " has its new URL, and its worker is connecting there. Follow it with lockstep nodes.");
      return Exit.DONE;
    }
  }

  @CommandLine.Command(
      name = "pause",
      description = "Let sagas go on without a node, until it is resumed.")
  static final class Pause implements Callable<Integer> {
    @Parameters(paramLabel = "NAME", description = "The node.")
    String node;

    @Mixin ClientOptions options;

    @Override
    public Integer call() {
      return show(options, options.server().pauseNode(node));
    }
  }

  @CommandLine.Command(
      name = "resume",
      description =
          "Let a paused node catch up and be a member again; or make a joining one try again now.")
  static final class Resume implements Callable<Integer> {
    @Parameters(paramLabel = "NAME", description = "The node.")
    String node;

    @Mixin Entering entering;
    @Mixin ClientOptions options;

    @Override
    public Integer call() {
      return entering.send(
          options.client(),
          options,
          api ->
              api.resumeNode(
                  node, new JoinRequest(entering.adopt, entering.asIs, entering.ignore)));
    }
  }

  @CommandLine.Command(
      name = "remove",
      description = "Take a node out of the fleet. Its database is left as it is.")
  static final class Remove implements Callable<Integer> {
    @Parameters(paramLabel = "NAME", description = "The node.")
    String node;

    @Option(
        names = "--forget",
        description = "Give up the cleanup that it owes, because it is gone for good.")
    boolean forget;

    @Mixin NodeOptions others;
    @Mixin ClientOptions options;

    @Override
    public Integer call() throws Exception {
      if (!others.areGiven()) {
        return others.run(
            options,
            Use.MANAGES,
            null,
            client -> show(options, client.api().removeNode(node, forget)));
      }
      if (forget) {
        throw new Problem("--forget needs a server, so it does not go with --node or --config");
      }
      return others.alone(
          options,
          Use.MANAGES,
          Names.require("node", node),
          null,
          run -> {
            if (!run.hadMember(node)) {
              throw new Problem("the fleet has no node " + node);
            }
            run.forgetOthers();
            options
                .output()
                .result(
                    new Removed(node, NodeReport.State.REMOVED),
                    report -> "Node " + node + " is removed. Its database is left as it is.");
            others.remindOfTheFile(options, node, false);
            return Exit.DONE;
          });
    }
  }

  private static @Nullable String urlToSend(String argument) {
    String url = NodeArguments.url(argument);
    String here =
        url != null && url.startsWith("env:")
            ? System.getenv(url.substring("env:".length()))
            : null;
    return here == null ? url : here;
  }

  private static int show(ClientOptions options, NodeReport node) {
    options.output().result(node, report -> JoinProgress.describe(report, true));
    return Exit.DONE;
  }
}
