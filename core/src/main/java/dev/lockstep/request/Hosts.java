package dev.lockstep.request;

import dev.lockstep.input.Ignored;
import dev.lockstep.input.Problem;
import dev.lockstep.probe.MemberDump;
import org.jspecify.annotations.Nullable;

/** The workers that a server runs itself. A node's URL goes only here, and never into the log. */
public interface Hosts {
  /**
   * Checks a URL, and returns what starts its worker and remembers it. Throws a {@link Problem} if
   * the URL is not valid, or if the node is {@code inUse} at another one.
   */
  Runnable prepare(String fleet, String node, @Nullable String url, boolean inUse);

  /**
   * Moves a node's worker to a URL that has been seen to lead to that node. Throws a {@link
   * Problem} if it has not.
   */
  void move(String fleet, String node, String url);

  /**
   * Fills the empty database at a URL with a dump, in one transaction, without the publications
   * that are ignored. Throws a {@link Problem} if it does not.
   */
  void fill(String fleet, String node, String url, Dumping dump, Ignored ignored);

  /** It is asked only once the database has been found empty. */
  interface Dumping {
    MemberDump.Script dump();
  }
}
