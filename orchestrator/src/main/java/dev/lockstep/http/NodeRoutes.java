package dev.lockstep.http;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.probe.MemberDump;
import dev.lockstep.query.NodeReports;
import dev.lockstep.query.Reports;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.NodeView;
import dev.lockstep.submission.RecordRoom;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** The routes under {@code /nodes}. A change answers with the node that it is about. */
final class NodeRoutes {
  /** For an open round to end, so that the answer to a pause shows the node as paused. */
  private static final Duration LEAVING = Duration.ofSeconds(5);

  private NodeRoutes() {}

  static ObjectNode list(Call call) throws InterruptedException {
    return call.view()
        .query(
            call.currentFleet(),
            fleet ->
                NodeReports.nodes(
                    fleet, node -> call.backend().orchestrator().tenants(fleet, node)));
  }

  static ObjectNode add(Call call) throws IOException, InterruptedException {
    Body body = body(call);
    String name = body.required("name");
    Optional<String> url = body.text("url");
    Optional<String> from = body.text("from").map(NodeRoutes::name);
    List<String> withRows = body.texts("withRows");
    AlterNode request = joining(name, NodeAction.ADD, body);
    if (from.isEmpty() && !withRows.isEmpty()) {
      throw new Denied(400, "--with-rows goes with --from");
    }
    if (from.isPresent() && (url.isEmpty() || request.getAsIs())) {
      throw new Denied(
          400,
          url.isEmpty()
              ? "--from needs the new node's URL, as in NAME=URL, because the server loads the dump"
              : "--as-is does not go with --from");
    }
    String fleet = call.currentFleet();
    boolean inUse =
        call.query(
            fleetView -> {
              NodeView node = fleetView.exists() ? fleetView.node(name) : null;
              return node != null && node.up() && node.standing() == Standing.MEMBER;
            });
    Call.valid(
        () ->
            call.query(
                known -> {
                  RecordRoom.requireForNodes(
                      known, List.of(name), call.backend().orchestrator().log().recordBytes());
                  return name;
                }));
    Runnable hosting =
        Call.valid(() -> call.backend().hosts().prepare(fleet, name, url.orElse(null), inUse));
    if (from.isPresent()) {
      copy(call, name, url.orElseThrow(), from.get(), withRows, request.getIgnore());
      request.setAdopt(true);
    }
    call.ask(request, "node " + name);
    hosting.run();
    return report(call, name);
  }

  /**
   * The copy has the member's ledger, so its adoption catches up on whatever has committed since.
   */
  private static void copy(
      Call call, String name, String url, String member, List<String> withRows, List<String> ignore)
      throws InterruptedException {
    if (!call.query(
        fleet ->
            Optional.ofNullable(fleet.exists() ? fleet.node(member) : null)
                .filter(node -> node.isMember() && node.up())
                .isPresent())) {
      throw new Denied(
          409, "node " + member + " is not active, so it cannot be copied; see lockstep nodes");
    }
    if (call.query(
        fleet -> Optional.ofNullable(fleet.node(name)).filter(NodeView::isMember).isPresent())) {
      throw new Denied(
          409, "node " + name + " is a member already; to give it a new database, pause it first");
    }
    Ignored ignored =
        Call.valid(() -> new Ignored(call.query(fleet -> Ignored.join(fleet.ignore(), ignore))));
    String fleetName = call.currentFleet();
    FleetRoutes.probe(
        call,
        fleet -> {
          try {
            call.backend()
                .hosts()
                .fill(fleetName, name, url, () -> MemberDump.of(fleet, member, withRows), ignored);
            return Reports.object();
          } catch (Problem e) {
            throw new Denied(409, e.getMessage() + "; nothing was changed");
          }
        });
  }

  static ObjectNode setUrl(Call call) throws IOException, InterruptedException {
    String name = name(call.http().pathParam("node"));
    Body body = body(call);
    String url = body.required("url");
    body.end();
    String fleet = call.currentFleet();
    if (call.query(NodeReports::listed).stream().noneMatch(node -> node.name().equals(name))) {
      throw new Denied(Code.UNKNOWN_NODE.with(fleet, name).refusal(Objection.UNKNOWN));
    }
    Call.valid(
        () -> {
          call.backend().hosts().move(fleet, name, url);
          return name;
        });
    return report(call, name);
  }

  static ObjectNode resume(Call call) throws IOException, InterruptedException {
    AlterNode request = joining(call.http().pathParam("node"), NodeAction.RESUME, body(call));
    call.ask(request, "node " + request.getNode());
    return report(call, request.getNode());
  }

  static ObjectNode pause(Call call) throws InterruptedException {
    return leave(call, NodeAction.PAUSE);
  }

  static ObjectNode remove(Call call) throws InterruptedException {
    ObjectNode removed = leave(call, NodeAction.REMOVE);
    return call.flag("forget") ? leave(call, NodeAction.FORGET) : removed;
  }

  private static ObjectNode leave(Call call, NodeAction action) throws InterruptedException {
    String name = name(call.http().pathParam("node"));
    call.ask(new AlterNode(name, action, false, List.of(), false), "node " + name);
    call.view()
        .await(
            LEAVING,
            () -> call.query(fleetView -> requireNonNull(fleetView.node(name)).leaving() == null));
    return report(call, name);
  }

  private static AlterNode joining(String name, NodeAction action, Body body) {
    AlterNode request =
        new AlterNode(
            name(name), action, body.flag("adopt"), body.texts("ignore"), body.flag("asIs"));
    if (request.getAsIs() && !request.getAdopt()) {
      throw new Denied(400, "--as-is goes with --adopt");
    }
    body.end();
    return request;
  }

  private static ObjectNode report(Call call, String name) {
    call.http().status(202);
    return call.query(
        fleetView -> NodeReports.node(fleetView, requireNonNull(fleetView.node(name))));
  }

  private static String name(String name) {
    return Call.valid(() -> Names.require("node", name));
  }

  private static Body body(Call call) throws IOException {
    return call.body(Limits.SMALL_RECORD_BYTES / 4, "the body is larger than 256 KiB");
  }
}
