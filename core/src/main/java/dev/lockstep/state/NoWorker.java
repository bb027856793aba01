package dev.lockstep.state;

import java.util.Set;

/**
 * The reasons for which a node is down with no worker to say why. Any other reason is a worker's
 * own.
 */
public final class NoWorker {
  public static final String YET = "no worker has announced it";
  public static final String SILENT = "its worker is silent";
  public static final String STOPPED = "its worker was stopped";

  private NoWorker() {}

  public static boolean explains(NodeView node) {
    return node.reason() == null || Set.of(YET, SILENT, STOPPED).contains(node.reason());
  }
}
