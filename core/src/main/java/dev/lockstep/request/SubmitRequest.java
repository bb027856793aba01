package dev.lockstep.request;

import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.submission.SubmitOptions;
import org.jspecify.annotations.Nullable;

/** A script. Without an id it gets a random one. */
public record SubmitRequest(
    @Nullable String id,
    @JsonProperty(required = true) String sql,
    @JsonUnwrapped SubmitOptions options) {}
