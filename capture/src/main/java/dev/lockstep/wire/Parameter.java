package dev.lockstep.wire;

import org.jspecify.annotations.Nullable;

/**
 * A value that a client has bound to a statement.
 *
 * @param type its OID, or 0 if the client has left the type to PostgreSQL
 * @param bytes null for SQL's NULL
 */
@SuppressWarnings("ArrayRecordComponent") // It is never compared.
public record Parameter(int type, boolean binary, byte @Nullable [] bytes) {}
