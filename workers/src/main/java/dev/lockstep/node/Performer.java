package dev.lockstep.node;

import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.VotedYes;

/**
 * Has a case for every task. A failure that leaves the node in a known state is a result. Any other
 * is thrown, and ends the holding of the fence.
 */
public interface Performer {
  Task.Found announce(Task.Announce task) throws Exception;

  Task.Done openLedger(Task.OpenLedger task) throws Exception;

  Task.Done writeMigrations(Task.WriteMigrations task) throws Exception;

  Recited readLedger(Task.ReadLedger task) throws Exception;

  Consulted readVersion(Task.ReadVersion task) throws Exception;

  Advanced endStranded(Task.EndStranded task) throws Exception;

  Advanced enrol(Task.Enrol task) throws Exception;

  Inspected fingerprint(Task.Fingerprint task) throws Exception;

  Advanced replay(Task.Replay task) throws Exception;

  Result<VotedYes> vote(Task.Vote task) throws Exception;

  Result<Rehearsed> rehearse(Task.Rehearse task) throws Exception;

  Task.Done tend(Task.Tend task) throws Exception;

  Ruling withdraw(Task.Withdraw task) throws Exception;

  Boolean end(Task.End task) throws Exception;

  Result<Committed> ensure(Task.Ensure task) throws Exception;

  Committed replicate(Task.Replicate task) throws Exception;

  Staged build(Task.Build task) throws Exception;

  Cleaned tidy(Task.Tidy task) throws Exception;

  Cleaned clean(Task.Clean task) throws Exception;
}
