package dev.lockstep.node;

import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.Revoke;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a process that serves every member can tell from the offsets of its own appends, without
 * waiting for the saga. If its yes votes fill {@code outcomes} from the round's beginning, nothing
 * came before them, and the verdict is commit. If its confirmations follow just as closely, the
 * saga will keep its promise of the next round. Otherwise the process waits for the commands.
 *
 * <p>Each method gives the command that the nodes should get now. Not safe for several threads.
 */
public final class Shortcut {
  /** A vote with fewer names than this is below the size at which the saga would skip it. */
  private static final int SURELY_READABLE = 1000;

  /** By the round that each one follows. */
  private final Map<Round, Command> promises = new HashMap<>();

  private final Set<String> voted = new HashSet<>();
  private final Set<String> confirmed = new HashSet<>();
  private @Nullable Round round;
  private List<String> members = List.of();
  private List<Long> epochs = List.of();

  /** The beginnings of the last rounds that it has opened and committed by itself. */
  private long opened = -1;

  private long committed = -1;

  /** Says in a vote, before it is appended, whether it is counted here. */
  public void mark(VotedYes yes) {
    if (yes.getReshaped().size() >= SURELY_READABLE) {
      round = null;
    }
    boolean counted = Objects.equals(yes.getRound(), round);
    yes.setTogether(counted);
    yes.setTakesPromises(counted);
  }

  /** Takes a command of the saga's, and holds back what the nodes have had already. */
  public Optional<Command> hear(Command command, boolean servesAll) {
    if (command.getOrder() instanceof Revoke) {
      promises.clear();
      return Optional.empty();
    }
    if (command.getOrder() instanceof Promise promise) {
      if (servesAll) {
        promises.put(promise.getBefore(), command);
      }
      return openPromised();
    }
    if (command.getOrder() instanceof Prepare prepare) {
      if (prepare.getRound().getFrom() <= opened) {
        return Optional.empty();
      }
      follow(servesAll ? prepare.getRound() : null, command);
      promises.keySet().removeIf(before -> before.getFrom() < prepare.getRound().getFrom());
    }
    // A commit that is sent again carries the work, for a node that has not confirmed.
    return command.getOrder() instanceof Commit commit
            && command.getWork() == null
            && commit.getRound().getFrom() <= committed
        ? Optional.empty()
        : Optional.of(command);
  }

  /**
   * Takes an outcome that this process has appended. They must come in the order of their offsets.
   */
  public Optional<Command> appended(Outcome outcome, long offset) {
    Round current = round;
    if (current == null || offset != current.getFrom() + voted.size() + confirmed.size()) {
      return Optional.empty();
    }
    if (Verdict.isYes(current, outcome)
        && voted.add(outcome.getNode())
        && voted.size() == members.size()) {
      committed = current.getFrom();
      return Optional.of(new Command(members, List.of(), new Commit(current, 0L), null, epochs));
    }
    if (outcome.getEvent() instanceof Committed confirmation
        && confirmation.getSaga() == current.getSaga()
        && voted.size() == members.size()
        && voted.contains(outcome.getNode())) {
      confirmed.add(outcome.getNode());
    }
    return openPromised();
  }

  private Optional<Command> openPromised() {
    Command promise = confirmed.size() == members.size() ? promises.remove(round) : null;
    if (promise == null
        || !promise.getNodes().equals(members)
        || !promise.getEpochs().equals(epochs)) {
      return Optional.empty();
    }
    Prepare prepare = ((Promise) promise.getOrder()).getPrepare();
    opened = prepare.getRound().getFrom();
    follow(prepare.getRound(), promise);
    return Optional.of(new Command(members, List.of(), prepare, promise.getWork(), epochs));
  }

  private void follow(@Nullable Round next, Command command) {
    round = next;
    members = command.getNodes();
    epochs = command.getEpochs();
    voted.clear();
    confirmed.clear();
  }
}
