package dev.lockstep.document;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The targets that a trial has been given.
 *
 * @param nodes those that have the change as a whole
 * @param share of the tenants
 * @param tenantsAhead null unless the nodes say of each tenant whether it has the change
 * @param error why the wave after this one has failed
 */
public record WaveReport(
    int number,
    List<String> nodes,
    List<String> tenants,
    @Nullable String share,
    @Nullable Integer tenantsAhead,
    @Nullable FailureReport error) {}
