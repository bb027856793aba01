package dev.lockstep.ledger;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.Migration;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/**
 * A saga's label in the ledger's columns {@code migration}, {@code checksum} and {@code details}.
 */
final class Labels {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Labels() {}

  /** The three values, as SQL. */
  static String values(Label label) {
    Migration migration = label.getMigration();
    ObjectNode details =
        JSON.createObjectNode()
            .put("uid", label.getUid())
            .put("script", label.getScriptDigest())
            .put("plan", label.getPlanDigest())
            .put("step", label.getStep())
            .put("steps", label.getSteps());
    if (label.getPerTenant()) {
      details.put("perTenant", true);
    }
    if (label.getUndo()) {
      details.put("undo", true);
    }
    if (migration != null) {
      details.put("key", migration.getKey()).put("rank", migration.getRank());
    }
    return (migration == null
            ? "NULL, NULL"
            : Db.literal(migration.getName()) + ", " + Db.literal(migration.getChecksum()))
        + ", "
        + Db.literal(details.toString());
  }

  /** From a whole row as JSON, which needs no columns to exist. Null for a row without a label. */
  static @Nullable Label read(String json) {
    JsonNode row;
    try {
      row = JSON.readTree(json);
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
    JsonNode details = row.path("details");
    return !details.isObject()
        ? null
        : Label.newBuilder()
            .setUid(details.path("uid").asText())
            .setScriptDigest(details.path("script").asText())
            .setPlanDigest(details.path("plan").asText())
            .setStep(details.path("step").asInt(1))
            .setSteps(details.path("steps").asInt(1))
            .setMigration(
                !row.hasNonNull("migration")
                    ? null
                    : new Migration(
                        details.path("key").asText(),
                        row.path("migration").asText(),
                        details.path("rank").asText(),
                        row.path("checksum").asText()))
            .setPerTenant(details.path("perTenant").asBoolean())
            .setUndo(details.path("undo").asBoolean())
            .build();
  }
}
