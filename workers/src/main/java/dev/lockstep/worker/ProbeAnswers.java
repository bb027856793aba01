package dev.lockstep.worker;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Log;
import dev.lockstep.log.Threads;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Reply;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import org.apache.avro.specific.SpecificRecord;

/** Answers a server's questions about this process's nodes, beside whatever the nodes are doing. */
final class ProbeAnswers implements AutoCloseable {
  private final Log log;

  /**
   * Few at a time, because each holds a whole schema in memory. Whoever has asked the oldest of too
   * many has given up.
   */
  private final ExecutorService threads =
      Threads.pool("probe", 4, 2 * Limits.NODES, new ThreadPoolExecutor.DiscardOldestPolicy());

  ProbeAnswers(Log log) {
    this.log = log;
  }

  /** {@code position} is the node's in the command. */
  void answer(Probe probe, int position, String name, NodeWorker node) {
    String worker = position < probe.getWorkers().size() ? probe.getWorkers().get(position) : "";
    threads.execute(
        () -> node.answer(probe, worker).ifPresent(answer -> reply(probe, name, answer)));
  }

  private void reply(Probe probe, String name, SpecificRecord answer) {
    Reply reply = new Reply(probe.getToken(), name, answer);
    if (!log.fits(reply)) {
      String room = Texts.bytes(log.recordBytes());
      reply.setAnswer(
          new Excuse(
              probe.getQuestion() == Question.DUMP
                  ? "its dump is larger than the "
                      + room
                      + " that Kafka takes, even compressed; copy fewer rows"
                  : probe.getQuestion() == Question.PLAN
                      ? "its answer is larger than the "
                          + room
                          + " that Kafka takes; plan fewer files"
                      : "its schema is larger than the "
                          + room
                          + " that can be compared; leave parts out with --ignore",
              false));
    }
    var unused = log.append(reply);
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }
}
