package dev.lockstep.round;

import dev.lockstep.schemas.Command;

/**
 * A node's epoch is the offset of its accepted announcement. Only that announcement's worker obeys.
 */
public final class Epochs {
  /** In a command: any worker of the node. In an outcome or a pulse: no announcement. */
  public static final long NONE = -1;

  private Epochs() {}

  /** Whether the worker of this epoch may obey the command. */
  public static boolean names(Command command, String node, long epoch) {
    int position = command.getNodes().indexOf(node);
    return position >= 0 && namesAt(command, position, epoch);
  }

  /** The same for the node at a position of the command's list. */
  public static boolean namesAt(Command command, int position, long epoch) {
    long named = position < command.getEpochs().size() ? command.getEpochs().get(position) : NONE;
    return named == NONE || named == epoch;
  }
}
