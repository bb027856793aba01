package dev.lockstep.simulation;

import static java.util.Objects.requireNonNull;

import dev.lockstep.fleet.Book;
import dev.lockstep.fleet.Effects;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.fleet.Shelf;
import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.PromisesLapsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Work;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Drives the real fleet and saga deciders from the modelled logs. */
final class ModelOrchestrator implements Effects.Works {
  long pausedUntil;
  Book book;

  private final Simulation world;
  private final Shelf shelf = Shelf.inMemory();
  private final Map<Long, Work> works = new HashMap<>();
  private final Map<Long, Round> rounds = new HashMap<>();
  private int intentsRead;
  private int outcomesRead;

  ModelOrchestrator(Simulation world) {
    this.world = world;
    book = new Book("fleet", shelf);
  }

  /** Returns false if there is nothing to read. */
  boolean step(boolean preferIntents) {
    if (world.now < pausedUntil) {
      return false;
    }
    if (intentsRead < world.intents.size()
        && (preferIntents || outcomesRead == world.outcomes.size())) {
      decide(Source.INTENTS, intentsRead, world.intents.get(intentsRead++));
    } else if (outcomesRead < world.outcomes.size()
        && world.outcomes.get(outcomesRead).equals(Simulation.OTHER_FLEETS)) {
      outcomesRead++;
    } else if (outcomesRead < world.outcomes.size()) {
      decide(Source.OUTCOMES, outcomesRead, mutated(world.outcomes.get(outcomesRead++)));
    } else {
      return false;
    }
    return true;
  }

  void punctuate() {
    if (world.now < pausedUntil) {
      return;
    }
    world.outcomes.addAll(Effects.due(book, world.now));
    Effects.stillOpen(book).ifPresent(world.commands::add);
    for (ModelNode node : world.nodes) {
      if (node.holder == null
          || !node.holder.isServing()
          || node.holder.announcedAt() != book.node(node.name).getAnnouncedAt()) {
        suspect(node);
      } else if (!book.node(node.name).getUp() && world.random.nextBoolean()) {
        world.append(node.name, new CameBack(node.holder.announcedAt()));
      }
    }
  }

  void suspect(ModelNode node) {
    NodeState state = book.node(node.name);
    if (state.getUp()) {
      world.append(node.name, new WentDown(state.getAnnouncedAt(), "silent"));
    }
  }

  /** Comes back with only what it had stored, and is given its last inputs again. */
  void restart() {
    book.save();
    book = new Book("fleet", shelf);
    intentsRead = Math.max(0, intentsRead - 2);
    outcomesRead = Math.max(0, outcomesRead - 2);
  }

  private Outcome mutated(Outcome outcome) {
    SagaState running = book.running();
    if (world.mutation == Mutation.VOTES_NAME_NO_ROUND
        && outcome.getEvent() instanceof VotedYes yes
        && running != null
        && running.getRoundOpen()) {
      return new Outcome(
          outcome.getNode(), VotedYes.newBuilder(yes).setRound(running.getRound()).build());
    }
    return outcome;
  }

  private void decide(Source source, long offset, Object input) {
    if (FleetDecider.hasRead(book, source, offset)) {
      return;
    }
    Entry entry = new Entry("id", source, 0, offset, world.now, "", input, List.of(), "");
    entry.setFacts(FleetDecider.decide(book, entry));
    entry.getFacts().forEach(this::check);
    Effects.publish(
        book,
        entry,
        this,
        world.commands::add,
        change -> {
          world.referee.version(change.getVersion(), change.getSaga());
          world.changes.add(change);
        });
  }

  private void check(Object fact) {
    if (fact instanceof RoundOpened opened) {
      rounds.put(opened.getRound().getSaga(), opened.getRound());
    } else if (fact instanceof RoundReleased released) {
      world.referee.verdict(released.getRound(), false);
    } else if (fact instanceof CommandSent sent
        && sent.getCommand().getOrder() instanceof Prepare prepare) {
      world.referee.opened(prepare, sent.getCommand().getNodes());
    } else if (fact instanceof PromisesLapsed) {
      world.counts.merge("promises lapsed", 1, Integer::sum);
    } else if (fact instanceof CommitDecided decided) {
      world.referee.verdict(rounds.get(decided.getSaga()), true);
    } else if (fact instanceof AbortDecided decided) {
      world.referee.abort(decided.getSaga());
    } else if (fact instanceof StandingChanged changed) {
      Referee.require(
          changed.getStanding() != Standing.DIVERGED, "a healthy node is never taken for diverged");
      if (changed.getStanding() == Standing.MEMBER && book.fleet().getVersion() > 0) {
        ModelNode node = world.node(changed.getNode());
        Referee.require(
            node.everRestored || node.ledger.size() >= book.confirmed(),
            "a node is admitted with every version");
        world.counts.merge("nodes admitted", 1, Integer::sum);
      }
    } else if (fact instanceof SagaEnded ended) {
      boolean committed = ended.getPhase() == Phase.COMMITTED;
      Referee.require(
          committed
              ? book.saga(ended.getSaga()).getParts().stream()
                  .filter(Book::takesPart)
                  .map(part -> world.node(part.getNode()))
                  .allMatch(node -> node.everRestored || node.ledger.contains(ended.getSaga()))
              : world.nodes.stream().noneMatch(node -> node.ledger.contains(ended.getSaga())),
          "a saga ends on all members or none");
      world.counts.merge(committed ? "sagas committed" : "sagas aborted", 1, Integer::sum);
    }
  }

  @Override
  public Work get(long saga) {
    return requireNonNull(works.get(saga));
  }

  @Override
  public void put(long saga, Work work) {
    works.put(saga, work);
  }

  @Override
  public void remove(long saga) {
    works.remove(saga);
  }
}
