package dev.lockstep.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.sun.net.httpserver.HttpServer;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Intent;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Against a stand-in that answers as Confluent's API is documented to. */
class RegistryClientTest {
  private static final UUID GUID = UUID.fromString("01234567-89ab-cdef-0123-456789abcdef");
  private static final String CANCEL =
      "{\"type\": \"record\", \"name\": \"Cancel\", \"namespace\": \"dev.lockstep.schemas\", \"fields\": [{\"name\": \"id\", \"type\": \"string\"}]}";
  private static final String INTENT =
      "{\"type\": \"record\", \"name\": \"Intent\", \"namespace\": \"dev.lockstep.schemas\", \"fields\": [{\"name\": \"request\", \"type\": [\"Cancel\"]}]}";

  /** The first branch, and a text of one letter. */
  private static final byte[] BODY = {0, 2, 'x'};

  private final Map<String, String> answers = new ConcurrentHashMap<>();
  private HttpServer server;
  private KafkaSettings settings;

  @BeforeEach
  void start() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            String answer =
                answers.get(
                    exchange.getRequestMethod()
                        + " "
                        + exchange
                            .getRequestURI()
                            .getRawPath()
                            .replaceFirst("lockstep\\.\\w+-value", "TOPIC"));
            byte[] body = (answer == null ? "{\"error_code\": 0}" : answer).getBytes(UTF_8);
            exchange.sendResponseHeaders(
                answer != null ? 200 : exchange.getRequestMethod().equals("GET") ? 404 : 403,
                body.length);
            exchange.getResponseBody().write(body);
          }
        });
    server.start();
    settings =
        new KafkaSettings(
            "",
            "lockstep.",
            1,
            0,
            Map.of(),
            new Registry("http://localhost:" + server.getAddress().getPort()));
  }

  @AfterEach
  void stop() {
    server.stop(0);
  }

  @Test
  void readsASchemaWithReferencesByItsIdInTheValueOrInAHeaderOrByItsGuid() {
    ObjectNode intent = JsonNodeFactory.instance.objectNode().put("schema", INTENT);
    intent
        .putArray("references")
        .addObject()
        .put("name", "dev.lockstep.schemas.Cancel")
        .put("subject", "shared/a cancel")
        .put("version", 3);
    answers.putAll(
        Map.of(
            "GET /schemas/ids/7",
            intent.toString(),
            "GET /schemas/guids/" + GUID,
            intent.toString(),
            "GET /subjects/shared%2Fa%20cancel/versions/3",
            JsonNodeFactory.instance.objectNode().put("schema", CANCEL).toString()));
    byte[] id = {0, 0, 0, 0, 7};
    byte[] guid =
        ByteBuffer.allocate(17)
            .put((byte) 1)
            .putLong(GUID.getMostSignificantBits())
            .putLong(GUID.getLeastSignificantBits())
            .array();
    assertThat(
            List.of(
                read(null, ByteBuffer.allocate(8).put(id).put(BODY).array()),
                read(id, BODY),
                read(guid, BODY)))
        .containsOnly(Optional.of(new Cancel("x")));
    assertThat(List.of(read(new byte[] {0, 0, 0, 0, 8}, BODY), read(new byte[] {1, 2}, BODY)))
        .containsOnly(Optional.empty());
  }

  @Test
  void aUserWhoMayNotConfigureOrEvenRegisterStillGetsTheId() throws InterruptedException {
    assertThatThrownBy(() -> Wire.registered(settings)).hasMessageContaining("status 403");
    for (String allowed : List.of("POST /subjects/TOPIC", "POST /subjects/TOPIC/versions")) {
      answers.put(allowed, "{\"id\": " + allowed.length() + "}");
      byte[] written =
          Wire.registered(settings)
              .serialize(
                  "lockstep.intents",
                  new RecordHeaders(),
                  Codec.INTENT.encode(new Intent("", new Cancel("x"), "", "")));
      assertThat(ByteBuffer.wrap(written).getInt(1)).isEqualTo(allowed.length());
    }
  }

  private Optional<Object> read(byte[] header, byte[] value) {
    Wire wire = Wire.reading(settings);
    RecordHeaders headers = new RecordHeaders();
    if (header != null) {
      headers.add("__value_schema_id", header);
    }
    return Codec.INTENT
        .read(wire.translate(wire.deserialize("lockstep.intents", headers, value)).join(), 1000)
        .map(Intent::getRequest);
  }
}
