package dev.lockstep.state;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Cases;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.AlarmSet;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.FleetCreated;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Overlap;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.RulesChanged;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * The facts that one input causes. Each is applied as it is recorded, so later ones can build on
 * it.
 */
public final class Decision {
  public final FleetView fleet;
  public final long now;
  public final String sender;

  /** Empty unless a server has checked the sender's token. */
  public final String user;

  private final Object[] appliers;
  private final List<Object> facts = new ArrayList<>();
  private long alarm;

  /** Records what comes before any input: that the fleet exists, and under which rules. */
  public Decision(FleetView fleet, Entry entry) {
    this.fleet = fleet;
    this.now = entry.getTime();
    this.sender = entry.getSender();
    this.user = entry.getUser();
    appliers = Facts.appliers(fleet.records, now);
    boolean isNew = !fleet.exists();
    if (isNew) {
      record(new FleetCreated(entry.getFleetId(), entry.getPartition()));
    }
    takeUpRules(isNew);
    Facts.markRead(fleet, entry);
  }

  private void takeUpRules(boolean isNew) {

    if (fleet.rules() > Rules.VERSION) {
      throw new Problem(
          "a newer Lockstep has run fleet "
              + fleet.name()
              + ", under rules version "
              + fleet.rules()
              + "; upgrade this server");
    }
    if (fleet.rules() < Rules.VERSION) {
      record(new RulesChanged(Rules.VERSION));
      if (!isNew && fleet.revision() == 0) {
        // The ledgers of an older release lack the migrations. The time would not do as the
        // revision: in a restored log it would hide what the ledgers have recorded since.
        record(new RevisionRaised(1L));
      }
    }
  }

  /**
   * A number that no other input of the fleet has, for an order whose answer must be told from
   * older ones.
   */
  public long callId() {
    return fleet.intentsRead() + fleet.outcomesRead();
  }

  /** Whom the journal names for this input. */
  public String author() {
    return user.isEmpty() ? sender : user;
  }

  public void record(SpecificRecord fact) {
    facts.add(fact);
    Cases.dispatch(fact, appliers);
  }

  public void refuse(Objection objection, Why why) {
    record(why.refusal(objection));
  }

  /** For what stands in the way of any request. */
  public void refuse(Failure obstacle) {
    refuse(Objection.CONFLICT, Why.of(obstacle));
  }

  /** Only the workers that have the nodes' seats obey. */
  public void send(List<String> nodes, SpecificRecord order) {
    sendTo(nodes, fleet.epochs(nodes), order);
  }

  /** The saga's work is attached on the way out. */
  public void sendWithWork(
      List<String> nodes,
      List<String> bystanders,
      SpecificRecord order,
      @Nullable Overlap overlap) {
    record(
        new CommandSent(
            Command.newBuilder()
                .setNodes(nodes)
                .setBystanders(bystanders)
                .setOrder(order)
                .setEpochs(fleet.epochs(nodes))
                .setOverlap(overlap)
                .build(),
            true));
  }

  /** For workers without a seat: those of these epochs, or with an empty list any. */
  public void sendTo(List<String> nodes, List<Long> epochs, SpecificRecord order) {
    record(
        new CommandSent(
            Command.newBuilder().setNodes(nodes).setOrder(order).setEpochs(epochs).build(), false));
  }

  /** Whether a deadline has passed. If not, a timeout is asked for. */
  public boolean isDue(long deadline) {
    if (now < deadline) {
      alarm = alarm == 0 ? deadline : Math.min(alarm, deadline);
    }
    return now >= deadline;
  }

  /** Whether it has met a deadline that the fleet's alarm would miss. */
  public boolean needsEarlierAlarm() {
    return alarm != 0 && (fleet.alarm() == 0 || alarm < fleet.alarm());
  }

  /** Those that have been recorded so far. */
  public List<Object> facts() {
    return Collections.unmodifiableList(facts);
  }

  public List<Object> conclude() {
    if (alarm != fleet.alarm()) {
      record(new AlarmSet(alarm));
    }
    return facts;
  }

  /** A second at first, then half as much again each time, up to a limit. */
  public static long pause(int earlierAttempts, Duration limit) {
    long pause = 1000;
    for (int i = 0; i < earlierAttempts && pause < limit.toMillis(); i++) {
      pause += pause / 2;
    }
    return Math.min(pause, limit.toMillis());
  }
}
