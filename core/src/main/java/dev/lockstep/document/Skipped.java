package dev.lockstep.document;

/** A node that is left out of a report. */
public record Skipped(String node, @Prose String why) {}
