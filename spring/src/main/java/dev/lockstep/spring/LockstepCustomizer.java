package dev.lockstep.spring;

import dev.lockstep.api.Configuration;

/**
 * A bean of this type has the last word on the configuration, as for nodes that the application
 * looks up.
 */
@FunctionalInterface
public interface LockstepCustomizer {
  /** It runs before any {@code DataSource} exists, so the bean must not need one. */
  void customize(Configuration configuration);
}
