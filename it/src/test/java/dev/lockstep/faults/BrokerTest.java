package dev.lockstep.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import kafka.server.metadata.KRaftMetadataCache;
import org.apache.kafka.common.Node;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.metadata.PartitionRecord;
import org.apache.kafka.common.metadata.TopicRecord;
import org.apache.kafka.common.network.ListenerName;
import org.apache.kafka.image.MetadataDelta;
import org.apache.kafka.image.MetadataImage;
import org.apache.kafka.image.MetadataProvenance;
import org.apache.kafka.server.common.KRaftVersion;
import org.junit.jupiter.api.Test;

/** What an upgrade of the embedded broker must keep. */
class BrokerTest {
  /**
   * A restarted broker's partitions are without a leader for a moment. If they then count as
   * deleted, the markers of the transaction that the kill left open are skipped, and every reader
   * of the journal stalls for good. A real kill meets that moment about once in twenty times.
   */
  @Test
  void aPartitionWithoutALeaderIsNotTakenForDeleted() {
    Uuid topic = Uuid.randomUuid();
    MetadataDelta delta = new MetadataDelta.Builder().setImage(MetadataImage.EMPTY).build();
    delta.replay(new TopicRecord().setName("journal").setTopicId(topic));
    delta.replay(
        new PartitionRecord()
            .setPartitionId(0)
            .setTopicId(topic)
            .setReplicas(List.of(1))
            .setLeader(-1));
    KRaftMetadataCache cache = new KRaftMetadataCache(1, () -> KRaftVersion.KRAFT_VERSION_0);
    cache.setImage(delta.apply(MetadataProvenance.EMPTY));
    assertThat(cache.getPartitionLeaderEndpoint("journal", 0, new ListenerName("PLAINTEXT")))
        .contains(Node.noNode());
  }
}
