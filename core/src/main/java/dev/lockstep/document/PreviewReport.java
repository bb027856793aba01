package dev.lockstep.document;

import com.fasterxml.jackson.annotation.JsonUnwrapped;

/** A submit that the fleet would take as it is now. {@code effect} says what would happen. */
public record PreviewReport(@JsonUnwrapped PlanReport plan, String effect) {}
