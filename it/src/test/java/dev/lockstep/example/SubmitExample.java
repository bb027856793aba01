package dev.lockstep.example;

import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.Submit;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Publishes an intent to Kafka and awaits its end. It needs only kafka-clients and
 * lockstep-schemas.
 */
public final class SubmitExample {
  private SubmitExample() {}

  public static Phase submit(String kafka, String fleet, String id, String sql) throws Exception {

    Map<String, Object> config =
        Map.of("bootstrap.servers", kafka, "isolation.level", "read_committed");
    try (var producer =
            new KafkaProducer<>(config, new StringSerializer(), new ByteArraySerializer());
        var journal =
            new KafkaConsumer<>(config, new StringDeserializer(), new ByteArrayDeserializer())) {
      // Find the journal's end first, so that the answer cannot be missed.
      journal.assign(
          journal.partitionsFor("lockstep.journal").stream()
              .map(info -> new TopicPartition(info.topic(), info.partition()))
              .toList());
      journal.seekToEnd(journal.assignment());
      journal.assignment().forEach(journal::position);

      String token = UUID.randomUUID().toString();
      Submit submit =
          Submit.newBuilder()
              .setId(id)
              .setSql(sql)
              .setOptions(Options.newBuilder().build())
              .build();
      Intent intent =
          Intent.newBuilder().setToken(token).setSender("example").setRequest(submit).build();
      producer
          .send(new ProducerRecord<>("lockstep.intents", fleet, intent.toByteBuffer().array()))
          .get();

      long saga = -1;
      while (true) {
        for (var record : journal.poll(Duration.ofSeconds(1))) {
          Entry entry = Entry.getDecoder().decode(record.value());
          boolean answer = entry.getToken().equals(token);
          for (Object fact : fleet.equals(record.key()) ? entry.getFacts() : List.of()) {
            if (answer && (fact instanceof Refusal || fact instanceof RequestRepeated)) {
              throw new IllegalArgumentException("not accepted as a new saga: " + fact);
            } else if (answer && fact instanceof SagaAccepted accepted) {
              saga = accepted.getOutline().getNumber();
            } else if (fact instanceof SagaEnded ended && ended.getSaga() == saga) {
              return ended.getPhase();
            }
          }
        }
      }
    }
  }
}
