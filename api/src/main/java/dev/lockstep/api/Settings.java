package dev.lockstep.api;

import dev.lockstep.flow.MigrateWishes;
import dev.lockstep.flow.MigrateWishesBuilder;
import dev.lockstep.flow.Past;
import dev.lockstep.flow.Subject;
import dev.lockstep.migrate.Reading;
import dev.lockstep.request.HistoryName;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.submission.SubmitOptions;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A configuration once it has been checked. */
record Settings(
    FleetSetup fleet,
    List<String> without,
    List<String> locations,
    ClassLoader classLoader,
    Reading reading,
    HistoryName history,
    Past past,
    @Nullable String target,
    boolean outOfOrder,
    boolean steps,
    boolean group,
    SubmitOptions options,
    @Nullable Duration timeout,
    List<Listener> listeners) {
  MigrateWishes wishes(Subject subject, MigrateWishes.Aim aim) {
    return MigrateWishesBuilder.builder()
        .subject(subject)
        .aim(aim)
        .past(aim == MigrateWishes.Aim.LIST ? Past.NONE : past)
        .target(target)
        .outOfOrder(outOfOrder)
        .steps(steps)
        .group(group)
        .options(options)
        .without(without)
        .build();
  }
}
