package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.AlarmSet;
import dev.lockstep.schemas.AncestorFound;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.DebtRecorded;
import dev.lockstep.schemas.FleetCreated;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.IgnoreSet;
import dev.lockstep.schemas.IntakeNoted;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.LeaveRequested;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.NodeAdvanced;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeReturned;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.RivalsNoted;
import dev.lockstep.schemas.RulesChanged;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.SuccessorNoted;
import dev.lockstep.schemas.TranscriptSent;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The part of {@link Evolution} that applies the facts about a fleet and its nodes. */
final class FleetEvolution {
  private FleetEvolution() {}

  /** Returns false if the fact is about something else. */
  static boolean apply(Book book, Object fact, long time) {
    if (fact instanceof FleetCreated f) {
      book.create(
          new FleetState(
              f.getId(),
              f.getPartition(),
              0L,
              new ArrayList<>(),
              Book.NONE,
              Book.NONE,
              Book.NONE,
              0,
              0L,
              0L,
              0L,
              0L,
              List.of(),
              null,
              new ArrayList<>(),
              null,
              new ArrayList<>(),
              1,
              0L,
              0L,
              new ArrayList<>()));
    } else if (fact instanceof RulesChanged f) {
      book.fleet().setRules(f.getRules());
    } else if (fact instanceof RevisionRaised f) {
      book.fleet().setRevision(f.getRevision());
    } else if (fact instanceof TranscriptSent f) {
      f.getNodes().forEach(name -> node(book, name).setRevision(book.fleet().getRevision()));
    } else if (fact instanceof AncestorFound f) {
      book.fleet().getAncestors().add(f.getFleetId());
    } else if (fact instanceof AlarmSet f) {
      book.fleet().setAlarm(f.getAt());
    } else if (fact instanceof MigrationsMarked f) {
      f.getMigrations()
          .forEach(
              migration ->
                  note(
                      book,
                      new MigrationState(migration, f.getStatus(), "", time, f.getRevision())));
    } else if (fact instanceof IgnoreSet f) {
      book.fleet().setIgnore(f.getPatterns());
    } else if (fact instanceof IntakeNoted f) {
      book.fleet().setIntake(f.getIntake());
    } else if (fact instanceof DebtRecorded f) {
      for (String name : f.getNodes()) {
        List<Debt> debts = node(book, name).getDebts();
        debts.removeIf(debt -> debt.getSaga() == f.getDebt().getSaga());
        debts.add(f.getDebt());
      }
    } else if (fact instanceof DebtPaid f) {
      node(book, f.getNode()).getDebts().removeIf(debt -> debt.getSaga() == f.getSaga());
    } else {
      return applyToNode(book, fact);
    }
    return true;
  }

  private static boolean applyToNode(Book book, Object fact) {
    if (fact instanceof NodeDeclared f) {
      List<NodeState> nodes = book.fleet().getNodes();
      nodes.add(
          new NodeState(
              f.getNode(),
              Standing.JOINING,
              false,
              "no worker has announced it",
              0L,
              -1L,
              null,
              new ArrayList<>(),
              Joining.fresh(false, List.of()),
              null,
              false,
              null,
              false,
              null,
              List.of(),
              0L));
      nodes.sort(Comparator.comparing(NodeState::getName));
    } else if (fact instanceof NodeArrived f) {
      NodeState node = node(book, f.getNode());
      node.setUp(true);
      node.setReason(null);
      Join join = Joining.restarted(node.getJoin());
      if (f.getAnnounced().getVersion() != node.getVersion()) {
        // It has been adopted, so whatever it lacks from here on is to be caught up.
        join.setAsIs(false);
      } else if (lineage(node.getAnnounced()).equals(lineage(f.getAnnounced()))) {
        join.setNewestTable(node.getJoin().getNewestTable());
      }
      node.setSuccessor(null);
      node.setRevision(f.getAnnounced().getRevision());
      node.setAnnouncedAt(f.getOffset());
      node.setAnnounced(f.getAnnounced());
      setVersion(node, f.getAnnounced().getVersion());
      // Whatever was sent to its predecessor is void, and the new worker need not wait.
      node.getDebts().replaceAll(debt -> Debt.newBuilder(debt).setSent(false).setDueAt(0).build());
      node.setJoin(join);
    } else if (fact instanceof SuccessorNoted f) {
      node(book, f.getNode()).setSuccessor(f.getClaim());
    } else if (fact instanceof RivalsNoted f) {
      node(book, f.getNode()).setRivals(f.getRivals());
    } else if (fact instanceof NodeLost f) {
      node(book, f.getNode()).setUp(false);
      node(book, f.getNode()).setReason(f.getReason());
    } else if (fact instanceof NodeReturned f) {
      node(book, f.getNode()).setUp(true);
      node(book, f.getNode()).setReason(null);
    } else if (fact instanceof StandingChanged f) {
      NodeState node = node(book, f.getNode());
      node.setStanding(f.getStanding());
      node.setLeaving(null);
      node.setWasMember(node.getWasMember() || f.getStanding() == Standing.MEMBER);
      node.setDivergence(f.getReason());
      node.setFounder(
          f.getStanding() == Standing.MEMBER
              ? book.fleet().getVersion() == 0
              : node.getFounder() && f.getStanding() != Standing.REMOVED);
      if (f.getStanding() != Standing.JOINING) {
        node.setJoin(Joining.fresh(false, node.getJoin().getIgnore()));
      }
    } else if (fact instanceof LeaveRequested f) {
      node(book, f.getNode()).setLeaving(f.getStanding());
    } else if (fact instanceof JoinNoted f) {
      node(book, f.getNode()).setJoin(f.getJoin());
    } else if (fact instanceof NodeAdvanced f) {
      setVersion(node(book, f.getNode()), f.getVersion());
    } else {
      return false;
    }
    return true;
  }

  /** One that was marked by hand may lie ahead of others that are still to run. */
  static void note(Book book, MigrationState state) {
    book.note(state);
    Migration highest = book.fleet().getMigrated();
    if (Migrations.isApplied(state)
        && state.getStatus() != MigrationStatus.MARKED
        && !state.getMigration().getRank().isEmpty()
        && (highest == null || highest.getRank().compareTo(state.getMigration().getRank()) < 0)) {
      book.fleet().setMigrated(state.getMigration());
    }
  }

  static void setVersion(NodeState node, long version) {
    node.setVersion(version);
    node.setFounder(node.getFounder() && version == 0);
  }

  private static String lineage(@Nullable Announced announced) {
    return announced == null || announced.getSite() == null ? "" : announced.getSite().getLineage();
  }

  private static NodeState node(Book book, String name) {
    return requireNonNull(book.node(name));
  }
}
