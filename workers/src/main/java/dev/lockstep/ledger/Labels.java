package dev.lockstep.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.connection.Db;
import dev.lockstep.document.Json;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.Migration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A saga's label in the ledger's columns {@code migration}, {@code checksum} and {@code details}.
 */
final class Labels {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Labels() {}

  /** The three values, as SQL. */
  static String values(Label label) {
    return values(label, false);
  }

  /**
   * {@code byTenant} is for the row of a trial whose change only the tenants that are ahead have.
   */
  static String values(Label label, boolean byTenant) {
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
    if (label.getPartial()) {
      details.put("partial", true);
    }
    if (label.getTenantBase()) {
      details.put("tenantBase", true);
    }
    if (label.getTenantInit()) {
      details.put("tenantInit", true);
    }
    if (byTenant) {
      details.put("byTenant", true);
    }
    label
        .getGroup()
        .forEach(
            file ->
                details
                    .withArray("group")
                    .addObject()
                    .put("key", file.getKey())
                    .put("name", file.getName())
                    .put("rank", file.getRank())
                    .put("checksum", file.getChecksum()));
    if (migration != null) {
      details.put("key", migration.getKey()).put("rank", migration.getRank());
    }
    return (migration == null
            ? "NULL, NULL"
            : Db.literal(migration.getName()) + ", " + Db.literal(migration.getChecksum()))
        + ", "
        + Db.literal(details.toString());
  }

  /** About the bytes that it takes in a record, beyond what every label does. */
  static int size(@Nullable Label label) {
    return label == null
        ? 0
        : label.getGroup().stream()
            .mapToInt(
                file ->
                    (file.getKey() + file.getName() + file.getRank() + file.getChecksum()).length())
            .sum();
  }

  /** Null for a row without a label. */
  static @Nullable Label read(@Nullable String migration, String checksum, @Nullable String json) {
    JsonNode details =
        json == null ? MissingNode.getInstance() : Json.read(json.getBytes(UTF_8), JsonNode.class);
    List<Migration> group = new ArrayList<>();
    details
        .path("group")
        .forEach(
            file ->
                group.add(
                    migration(file, file.path("name").asText(), file.path("checksum").asText())));
    return !details.isObject()
        ? null
        : new Label(
            details.path("uid").asText(),
            details.path("script").asText(),
            details.path("plan").asText(),
            details.path("step").asInt(1),
            details.path("steps").asInt(1),
            migration == null ? null : migration(details, migration, checksum),
            details.path("perTenant").asBoolean(),
            details.path("undo").asBoolean(),
            details.path("partial").asBoolean(),
            details.path("tenantBase").asBoolean(),
            group,
            details.path("tenantInit").asBoolean());
  }

  private static Migration migration(JsonNode file, String name, String checksum) {
    return new Migration(file.path("key").asText(), name, file.path("rank").asText(), checksum);
  }
}
