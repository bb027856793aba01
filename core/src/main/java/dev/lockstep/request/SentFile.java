package dev.lockstep.request;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.schemas.Migration;
import org.jspecify.annotations.Nullable;

/** A file of a migration directory. One without {@code sql} is only named. */
public record SentFile(
    @JsonProperty(required = true) String key,
    @JsonProperty(required = true) String name,
    @JsonProperty(required = true) String rank,
    @JsonProperty(required = true) String checksum,
    @JsonInclude(NON_NULL) @Nullable String sql,
    @JsonInclude(NON_DEFAULT) boolean steps,
    @JsonInclude(NON_NULL) @Nullable SentRow toolRow) {
  Migration migration(String keyPrefix) {
    return new Migration(keyPrefix + key, name, rank, checksum);
  }
}
