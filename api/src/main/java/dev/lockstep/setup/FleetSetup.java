package dev.lockstep.setup;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a server is told about one fleet. The last three are null where it says nothing. */
public record FleetSetup(
    String name,
    NodeArguments.Nodes nodes,
    @Nullable Init init,
    @Nullable List<String> ignore,
    @Nullable String tenants,
    @Nullable Boolean secondApprover) {}
