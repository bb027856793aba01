package dev.lockstep.operation;

/**
 * A type of object that can have a generated name.
 *
 * @param rank those of a lower rank are dropped first
 * @param query gives each object's name, the statement that drops it, and the OIDs of its owner and
 *     of its schema, which is 0 for an object of the server
 */
public record ObjectType(int rank, String query) {}
