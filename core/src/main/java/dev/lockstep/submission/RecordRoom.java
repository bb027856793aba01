package dev.lockstep.submission;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Source;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.util.List;
import java.util.stream.Stream;

/**
 * Whether a script or a fleet fits the records that this Kafka takes. A record that did not would
 * stop every fleet of its partition.
 */
public final class RecordRoom {
  /** For what travels beside a script: the members' names, and the tables that it has reshaped. */
  private static final int BESIDE = 384 << 10;

  /** The journal has each step's outline in the same record. */
  private static final int EACH_STEP = 1 << 10;

  /** The announcement of a node that has no ledger yet names many of its objects. */
  private static final int EACH_NODE = 8 << 10;

  private RecordRoom() {}

  /** Returns it if it fits, and otherwise throws {@link Refused}. */
  public static Planned require(Planned planned, int recordBytes) {
    int room = recordBytes - BESIDE;
    if (recordBytes < Limits.RECORD_BYTES
        && Codec.ENTRY.encode(
                        Entry.newBuilder()
                            .setFleetId("")
                            .setSource(Source.INTENTS)
                            .setPartition(0)
                            .setOffset(0L)
                            .setTime(0L)
                            .setInput(planned)
                            .setFacts(List.of())
                            .setRules(0)
                            .build())
                    .length
                + planned.getPlans().size() * EACH_STEP
            > room) {
      throw new Refused(
          Objection.TOO_LARGE,
          null,
          "with its plan the script is larger than the "
              + Texts.bytes(room)
              + " for which Kafka's records of "
              + Texts.bytes(recordBytes)
              + " have room; split it into several scripts, or raise max.message.bytes of Lockstep's topics");
    }
    return planned;
  }

  /**
   * A fleet's state is one record, too. Throws a {@link Problem} unless it has room for these nodes
   * beside those that it has, and returns how many that makes.
   */
  public static long requireForNodes(FleetView fleet, List<String> names, int recordBytes) {
    long count =
        !fleet.exists()
            ? names.size()
            : Stream.concat(fleet.nodes().stream().map(NodeView::name), names.stream())
                .distinct()
                .count();
    if (recordBytes < Limits.RECORD_BYTES
        && count > recordBytes / EACH_NODE
        && (!fleet.exists() || count > fleet.nodes().size())) {
      throw new Problem(
          "Kafka's records of "
              + Texts.bytes(recordBytes)
              + " have room for a fleet of "
              + recordBytes / EACH_NODE
              + " nodes; raise max.message.bytes of Lockstep's topics, or split the fleet");
    }
    return count;
  }
}
