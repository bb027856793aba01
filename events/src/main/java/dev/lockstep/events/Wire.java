package dev.lockstep.events;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Codec;
import dev.lockstep.log.Threads;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.avro.Schema;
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
 * another producer's intent is looked up, by {@link #translate}.
 */
public final class Wire implements Serializer<byte[]>, Deserializer<byte[]> {
  private static final String FINGERPRINT = "lockstep.schema";
  private static final int SINGLE_OBJECT_HEAD = 10;
  private static final int CONFLUENT_HEAD = 5;

  /**
   * Where Confluent's serializers can put what names the schema: a 0 and its id, or a 1 and its
   * GUID.
   */
  private static final String SCHEMA_ID = "__value_schema_id";

  /** Such a GUID is put before the value under these two bytes, with which no encoding begins. */
  private static final short GUID_MARK = (short) 0xC3FF;

  private static final int GUID_HEAD = 18;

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
            registry.register(settings.name(topic) + "-value", topic.codec.schema()));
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
    // Others may write intents too, so there the header also tells Lockstep's own.
    if (id != null || (topic.equals(settings.name(Topic.INTENTS)) && Codec.isSingleObject(value))) {
      headers
          .remove(FINGERPRINT)
          .add(FINGERPRINT, Arrays.copyOfRange(value, 2, SINGLE_OBJECT_HEAD));
    }
    if (id == null) {
      return value;
    }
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
    Header named =
        topic.equals(settings.name(Topic.INTENTS)) ? headers.lastHeader(SCHEMA_ID) : null;
    if (value != null && named != null && named.value() != null) {
      return withHead(named.value(), value);
    }
    if (value == null || !isConfluent(value)) {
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
    return value;
  }

  private static byte[] withHead(byte[] named, byte[] value) {
    if (named.length == CONFLUENT_HEAD && named[0] == 0) {
      return ByteBuffer.allocate(CONFLUENT_HEAD + value.length).put(named).put(value).array();
    }
    return named.length == GUID_HEAD - 1 && named[0] == 1
        ? ByteBuffer.allocate(GUID_HEAD + value.length)
            .putShort(GUID_MARK)
            .put(named, 1, named.length - 1)
            .put(value)
            .array()
        : value;
  }

  /**
   * Throws {@link NewerRecord} for an intent of a newer Lockstep's. Another producer's is only
   * refused.
   */
  public static void requireKnown(Headers headers, byte @Nullable [] intent) {
    if (headers.lastHeader(FINGERPRINT) != null) {
      Codec.INTENT.requireKnown(intent);
    }
  }

  /**
   * Another producer's intent in Lockstep's own schema, once the registry has answered. Any other
   * value is its own result at once, and so is one that cannot be translated.
   */
  public CompletableFuture<byte[]> translate(byte[] intent) {
    Registry registry = settings.registry();
    ByteBuffer bytes = ByteBuffer.wrap(intent);
    boolean byGuid = intent.length >= GUID_HEAD && bytes.getShort(0) == GUID_MARK;
    if (registry == null || !(byGuid || isConfluent(intent))) {
      return CompletableFuture.completedFuture(intent);
    }
    return registry
        .schema(
            byGuid
                ? "/schemas/guids/" + new UUID(bytes.getLong(2), bytes.getLong(10))
                : "/schemas/ids/" + bytes.getInt(1))
        .thenApply(
            writer ->
                writer
                    .map(schema -> translate(schema, intent, byGuid ? GUID_HEAD : CONFLUENT_HEAD))
                    .orElse(intent));
  }

  private static byte[] translate(Schema writer, byte[] intent, int head) {
    try {
      return Codec.INTENT.translate(writer, intent, head);
    } catch (IOException | RuntimeException | StackOverflowError garbage) {
      return intent;
    }
  }

  private static boolean isConfluent(byte[] value) {
    return value.length >= CONFLUENT_HEAD && value[0] == 0;
  }

  @Override
  public void configure(Map<String, ?> configs, boolean isKey) {}

  @Override
  public void close() {}
}
