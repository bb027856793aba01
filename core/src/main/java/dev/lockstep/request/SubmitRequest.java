package dev.lockstep.request;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import org.jspecify.annotations.Nullable;
import dev.lockstep.submission.SubmitOptions;

/** A script. Without an id it gets a random one. */
public record SubmitRequest(@Nullable String id, @JsonProperty(required = true) String sql, @JsonUnwrapped SubmitOptions options) {}
