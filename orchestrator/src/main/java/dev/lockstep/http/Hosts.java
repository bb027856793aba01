package dev.lockstep.http;

import dev.lockstep.events.Problem;
import org.jspecify.annotations.Nullable;

/** The workers that a server runs itself. A node's URL goes only here, and never into the log. */
public interface Hosts {
  /**
   * Checks a URL, and returns what starts its worker and remembers it. Throws a {@link Problem} if
   * the URL is not valid, or if the node is {@code inUse} at another one.
   */
  Runnable prepare(String fleet, String node, @Nullable String url, boolean inUse);
}
