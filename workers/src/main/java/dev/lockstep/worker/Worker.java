package dev.lockstep.worker;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Limits;
import dev.lockstep.log.Log;
import dev.lockstep.log.Threads;
import dev.lockstep.node.LogFollower;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Heartbeat;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Round;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Serves some nodes of one fleet. It keeps no state of its own. */
public final class Worker implements AutoCloseable {
  private final Log log;
  private final Map<String, NodeWorker> nodes = new ConcurrentHashMap<>();
  private final ScheduledExecutorService timers = Threads.timers("timers");
  private final Pacing pacing = new Pacing(nodes::size);
  private final Outcomes outcomes;
  private final Dispatch dispatch;

  private final ProbeAnswers probes;

  /**
   * A thread for each lane that has a task. One more for each node may be on its way back to the
   * pool.
   */
  private final ExecutorService tasks =
      Threads.onDemand("task", (Lane.values().length + 1) * Limits.NODES);

  private final ScheduledExecutorService heart = Threads.timers("heartbeat");
  private final Log.Following commands;
  private final Log.Following reports;
  private volatile Runnable heartbeatListener = () -> {};

  public Worker(Log log, Map<String, NodeUrl> urls, Consumer<Throwable> onFailure) {
    this.log = log;
    probes = new ProbeAnswers(log);
    OutcomeBatcher batcher = new OutcomeBatcher(log, timers);
    outcomes = new Outcomes(log, batcher);
    long start = log.end(Outcome.class);
    dispatch = new Dispatch(batcher, start, this::served, new Handing());
    reports =
        log.follow(
            Outcome.class,
            start,
            stored -> dispatch.read(stored.record(), stored.offset(), stored.bytes()),
            onFailure);
    // The end of commands is found before any node announces itself, so no answer can be missed.
    commands =
        log.follow(
            Command.class,
            log.end(Command.class),
            stored -> dispatch.hear(stored.record()),
            onFailure);
    urls.forEach(this::serve);
    var unused = heart.scheduleWithFixedDelay(this::beat, 200, 1000, TimeUnit.MILLISECONDS);
  }

  /** Begins to serve a node, in the place of an earlier URL for it. */
  public void serve(String name, NodeUrl url) {
    serve(name, url, () -> Fence.approach(url));
  }

  public synchronized void serve(String name, NodeUrl url, Fence.Source fences) {
    drop(name);
    NodeWorker node =
        new NodeWorker(
            new NodeNames(log.fleetId(), name),
            url,
            fences,
            new Channels(outcomes, dispatch, new Changes(log), pacing),
            tasks);
    nodes.put(name, node);
    node.start();
  }

  /** Stops serving a node, once its vote is settled. */
  public synchronized void drop(String name) {
    NodeWorker node = nodes.get(name);
    if (node != null) {
      node.stop();
      node.awaitStop();
      nodes.remove(name);
    }
  }

  private List<String> served(Command command) {
    List<String> served = new ArrayList<>();
    for (int i = 0; i < command.getNodes().size(); i++) {
      NodeWorker node = nodes.get(command.getNodes().get(i));
      if (node != null && node.epoch() != Epochs.NONE && Epochs.namesAt(command, i, node.epoch())) {
        served.add(command.getNodes().get(i));
      }
    }
    return served;
  }

  private final class Handing implements LogFollower.Nodes {
    @Override
    public void obey(Command command) {
      if (command.getOrder() instanceof Prepare) {
        pacing.expect(served(command));
      }
      for (int i = 0; i < command.getNodes().size(); i++) {
        String name = command.getNodes().get(i);
        NodeWorker node = nodes.get(name);
        if (node != null && command.getOrder() instanceof Probe probe) {
          probes.answer(probe, i, name, node);
        } else if (node != null) {
          node.driver().ifPresent(driver -> driver.deliver(command));
        }
      }
    }

    @Override
    public void learn(Command prepare, Round round, Verdict verdict) {
      pacing.expect(List.of());
      for (String name : prepare.getNodes()) {
        Optional.ofNullable(nodes.get(name))
            .flatMap(NodeWorker::driver)
            .ifPresent(driver -> driver.learn(round, verdict));
      }
    }
  }

  /** Runs whenever the log has taken a heartbeat. */
  public void onHeartbeat(Runnable listener) {
    heartbeatListener = listener;
  }

  private void beat() {
    var unused =
        log.append(new Heartbeat(nodes.values().stream().map(NodeWorker::pulse).toList()))
            .thenRun(heartbeatListener);
  }

  /** Settles every vote through the log first, so that no lock is left behind. */
  @Override
  public synchronized void close() {
    nodes.values().forEach(NodeWorker::stop);
    pacing.expect(List.of());
    nodes.values().forEach(NodeWorker::awaitStop);
    commands.close();
    reports.close();
    heart.shutdownNow();
    timers.shutdownNow();
    tasks.shutdownNow();
    probes.close();
  }
}
