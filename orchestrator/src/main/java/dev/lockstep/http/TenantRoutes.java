package dev.lockstep.http;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Texts;
import dev.lockstep.probe.Tenants;
import dev.lockstep.query.NodeReports;
import dev.lockstep.reason.Code;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantRequestNoted;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.state.Facts;
import java.io.IOException;
import java.util.List;

/** The routes about tenants. A change answers with its request, which a node then works on. */
final class TenantRoutes {
  private TenantRoutes() {}

  static ObjectNode list(Call call) throws InterruptedException {
    TenantState state =
        call.parameter("state")
            .map(word -> Call.constant(TenantState.values(), "state", word))
            .orElse(null);
    return list(
        call,
        new Tenants.Filter(
            call.parameter("node").orElse(null),
            call.parameter("name").orElse(null),
            state,
            call.number("offset", 0, Long.MAX_VALUE),
            call.number("limit", Long.MAX_VALUE, Long.MAX_VALUE)));
  }

  static ObjectNode add(Call call) throws IOException, InterruptedException {
    Body body = call.body(Limits.SMALL_RECORD_BYTES / 4, "the body is larger than 256 KiB");
    boolean all = body.flag("all");
    String name = all ? "" : body.required("name");
    AlterTenant request =
        new AlterTenant(
            body.required("node"),
            name,
            TenantAction.ADD,
            body.flag("adopt"),
            body.number("at").orElse(null),
            body.flag("asIs"));
    body.end();
    if (all ? !request.getAdopt() : name.isEmpty()) {
      throw new Denied(
          (all ? Code.TENANT_FLAGS : Code.TENANT_NAME_INVALID).with().refusal(Objection.INVALID));
    }
    if (request.getAt() != null
        && !all
        && list(call, new Tenants.Filter(request.getNode(), name, TenantState.ACTIVE, 0, 1))
                .path("count")
                .asInt()
            > 0) {
      throw new Denied(
          409,
          "tenant "
              + name
              + " is active, so nothing is replayed in it; if its rows were restored from an older dump, remove it first");
    }
    return ask(call, request);
  }

  static ObjectNode remove(Call call) throws InterruptedException {
    String name = call.http().pathParam("tenant");
    ObjectNode found =
        list(
            call,
            new Tenants.Filter(call.parameter("node").orElse(null), name, null, 0, Long.MAX_VALUE));
    List<JsonNode> places = found.path("tenants").valueStream().toList();
    List<String> nodes =
        places.stream()
            .filter(
                tenant -> places.size() == 1 || !tenant.path("state").asText().equals("removed"))
            .map(tenant -> tenant.path("node").asText())
            .toList();
    if (!found.path("complete").asBoolean()) {
      throw new Denied(
          409,
          "node "
              + found.at("/skipped/0/node").asText()
              + " cannot be asked whether it has the tenant ("
              + found.at("/skipped/0/why").asText()
              + "); try again, or name another with --node");
    }
    if (nodes.size() != 1) {
      throw nodes.isEmpty()
          ? new Denied(404, "there is no tenant " + Texts.clip(name, 100))
          : new Denied(
              409,
              "nodes "
                  + Texts.names(nodes)
                  + " each have a tenant "
                  + name
                  + "; choose one with --node");
    }
    return ask(call, new AlterTenant(nodes.get(0), name, TenantAction.REMOVE, false, null, false));
  }

  /** With {@code wait}, answers once the request has ended. */
  static ObjectNode request(Call call) throws InterruptedException {
    String id = call.http().pathParam("request");
    call.currentFleet();
    return report(call, id.matches("\\d{1,18}") ? Long.parseLong(id) : -1);
  }

  private static ObjectNode list(Call call, Tenants.Filter filter) throws InterruptedException {
    String fleet = call.currentFleet();
    if (!call.query(fleetView -> NodeReports.pattern(fleetView) != null)) {
      throw new Denied(Code.NO_TENANTS.with(fleet).refusal(Objection.UNKNOWN));
    }
    if (filter.node() != null
        && !call.query(fleetView -> fleetView.node(requireNonNull(filter.node())) != null)) {
      throw new Denied(Code.UNKNOWN_NODE_NAME.with(fleet).refusal(Objection.UNKNOWN));
    }
    return FleetRoutes.probe(call, asked -> Tenants.of(asked, filter));
  }

  private static ObjectNode ask(Call call, AlterTenant request) throws InterruptedException {
    Entry answer = call.ask(request, "it with lockstep tenant list");
    call.http().status(202);
    return report(call, Facts.of(answer, TenantRequestNoted.class).get(0).getRequest().getCall());
  }

  private static ObjectNode report(Call call, long id) throws InterruptedException {
    call.await(
        fleet ->
            !fleet.exists()
                || fleet.tenantRequests().stream().noneMatch(request -> request.getCall() == id));
    return call.view()
        .tenantRequest(call.fleet(), id)
        .orElseThrow(() -> new Denied(404, "fleet " + call.fleet() + " has no such request"));
  }
}
