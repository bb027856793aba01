package dev.lockstep.request;

import static java.util.Objects.requireNonNull;

import dev.lockstep.engine.Engine;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.probe.MemberDump;
import dev.lockstep.schemas.Objection;
import dev.lockstep.state.NodeView;

/** Gives a new node's empty database the schema of a member. */
final class MemberCopy {
  private MemberCopy() {}

  static void make(Engine engine, Hosts hosts, NewNode request, String member) {
    if (!engine.has(member, NodeView::isActive)) {
      throw new Refused(
          Objection.CONFLICT,
          "node " + member + " is not active, so it cannot be copied; see lockstep nodes");
    }
    if (engine.has(request.name(), NodeView::isMember)) {
      throw new Refused(
          Objection.CONFLICT,
          "node "
              + request.name()
              + " is a member already; to give it a new database, pause it first");
    }
    Ignored ignored =
        Refused.unlessValid(
            () -> new Ignored(engine.query(view -> Ignored.join(view.ignore(), request.ignore()))));
    try {
      hosts.fill(
          engine.log().fleet(),
          request.name(),
          requireNonNull(request.url()),
          () -> MemberDump.of(engine, member, request.withRows()),
          ignored);
    } catch (Problem e) {
      throw new Refused(Objection.CONFLICT, e.getMessage() + "; nothing was changed");
    }
  }
}
