package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Problem;
import dev.lockstep.request.Hosts;
import dev.lockstep.setup.NodeArguments;
import dev.lockstep.setup.NodeCopy;
import org.jspecify.annotations.Nullable;

/** Takes in a node that a run without a server adds. */
record OwnHosts(Visits visits, OwnWorkers workers) implements Hosts {
  @Override
  public Runnable prepare(String fleet, String node, @Nullable String text, boolean inUse) {
    NodeUrl url = NodeArguments.parse(node, requireNonNull(text));
    visits.requireNoneAt(node, url);
    return () -> workers.worker().serve(node, url);
  }

  @Override
  public void move(String fleet, String node, String url) {
    throw new Problem("without a server a node's URL is given with each run");
  }

  @Override
  public void fill(String fleet, String node, String url, Dumping dump, Ignored ignored) {
    NodeCopy.fill(node, NodeArguments.parse(node, url), dump, ignored);
  }
}
