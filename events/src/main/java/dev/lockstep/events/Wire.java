package dev.lockstep.events;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.Schema;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.serialization.Deserializer;
import org.apache.kafka.common.serialization.Serializer;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Between Avro's single-object encoding, which the rest of Lockstep uses, and Confluent's wire
 * format on the topics. The two differ only in what stands before the body.
 *
 * <p>Lockstep's own records also carry their schema's fingerprint in a header. So reading them
 * never needs the registry, and a verdict cannot depend on whether a reader reaches it. Only
 * another producer's intent is looked up.
 */
public final class Wire implements Serializer<byte[]>, Deserializer<byte[]> {
  private static final String FINGERPRINT = "lockstep.schema";
  private static final int SINGLE_OBJECT_HEAD = 10;
  private static final int CONFLUENT_HEAD = 5;

  private final KafkaSettings settings;
  private final Map<String, Integer> ids;

  private Wire(KafkaSettings settings, Map<String, Integer> ids) {
    this.settings = settings;
    this.ids = ids;
  }

  static Wire reading(KafkaSettings settings) {
    return new Wire(settings, new ConcurrentHashMap<>());
  }

  /** Registers every topic's schema first, if there is a registry. */
  static Wire registered(KafkaSettings settings) throws InterruptedException {
    Wire wire = reading(settings);
    wire.register();
    return wire;
  }

  /**
   * For a worker, whose vote must be settled whatever the registry does. Until then it writes the
   * single-object encoding.
   */
  static Wire registering(KafkaSettings settings) {
    Wire wire = reading(settings);
    Threads.daemon(
            "registry",
            () -> {
              try {
                wire.register();
              } catch (Problem | InterruptedException e) {
                LoggerFactory.getLogger(Wire.class)
                    .warn("going on without the schema registry: {}", e.getMessage());
              }
            })
        .start();
    return wire;
  }

  private void register() throws InterruptedException {
    Registry registry = settings.registry();
    for (Topic topic : Topic.values()) {
      if (registry != null) {
        ids.put(
            settings.name(topic),
            registry.register(settings.name(topic) + "-value", Codec.of(topic).schema()));
      }
    }
  }

  @Override
  public byte[] serialize(String topic, byte[] value) {
    return value;
  }

  @Override
  public byte[] serialize(String topic, Headers headers, byte[] value) {
    Integer id = ids.get(topic);
    if (id == null) {
      return value;
    }
    headers.remove(FINGERPRINT).add(FINGERPRINT, Arrays.copyOfRange(value, 2, SINGLE_OBJECT_HEAD));
    return ByteBuffer.allocate(CONFLUENT_HEAD + value.length - SINGLE_OBJECT_HEAD)
        .put((byte) 0)
        .putInt(id)
        .put(value, SINGLE_OBJECT_HEAD, value.length - SINGLE_OBJECT_HEAD)
        .array();
  }

  @Override
  public byte[] deserialize(String topic, byte[] value) {
    return value;
  }

  /** What cannot be translated passes as it is, and is then refused as unreadable. */
  @Override
  public byte @Nullable [] deserialize(String topic, Headers headers, byte @Nullable [] value) {
    if (value == null || value.length < CONFLUENT_HEAD || value[0] != 0) {
      return value;
    }
    int body = value.length - CONFLUENT_HEAD;
    Header own = headers.lastHeader(FINGERPRINT);
    if (own != null && own.value() != null && own.value().length == Long.BYTES) {
      return ByteBuffer.allocate(SINGLE_OBJECT_HEAD + body)
          .put((byte) 0xC3)
          .put((byte) 1)
          .put(own.value())
          .put(value, CONFLUENT_HEAD, body)
          .array();
    }
    Registry registry = settings.registry();
    Schema writer =
        registry != null && topic.equals(settings.name(Topic.INTENTS))
            ? lookUp(registry, ByteBuffer.wrap(value).getInt(1))
            : null;
    try {
      return writer == null
          ? value
          : Codec.INTENT.translate(writer, new ByteArrayInputStream(value, CONFLUENT_HEAD, body));
    } catch (IOException | RuntimeException | StackOverflowError garbage) {
      return value;
    }
  }

  private static @Nullable Schema lookUp(Registry registry, int id) {
    try {
      return registry.schema(id).orElse(null);
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
  }

  @Override
  public void configure(Map<String, ?> configs, boolean isKey) {}

  @Override
  public void close() {}
}
