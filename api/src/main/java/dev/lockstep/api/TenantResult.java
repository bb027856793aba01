package dev.lockstep.api;

/**
 * A tenant that is ready for use.
 *
 * @param version the fleet's version, which it has
 */
public record TenantResult(String name, String node, long version) {}
