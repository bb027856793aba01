package dev.lockstep.query;

/**
 * Offsets of the journal, both included, and the epoch whose records are the fleet's state before
 * the first.
 */
public record Stretch(long epoch, long first, long last) {}
