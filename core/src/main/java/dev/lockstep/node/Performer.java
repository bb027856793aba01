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
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.VotedYes;

/**
 * Has a case for every task. A failure that leaves the node in a known state is a result. Any other
 * is thrown, and ends the holding of the fence.
 */
public interface Performer {
  Task.Found announce(Task.Announce task) throws Exception;

  Task.Done openLedger(Task.OpenLedger task) throws Exception;

  Task.Done transcribe(Task.Transcribing task) throws Exception;

  Recited recite(Task.Reciting task) throws Exception;

  Consulted consult(Task.Consulting task) throws Exception;

  Advanced settle(Task.Settling task) throws Exception;

  Advanced adopt(Task.Adopting task) throws Exception;

  Inspected inspect(Task.Inspecting task) throws Exception;

  Advanced catchUp(Task.CatchingUp task) throws Exception;

  Result<VotedYes> vote(Task.Vote task) throws Exception;

  Result<Rehearsed> rehearse(Task.Rehearse task) throws Exception;

  Task.Done tend(Task.Tend task) throws Exception;

  Ruling withdraw(Task.Withdraw task) throws Exception;

  Boolean end(Task.End task) throws Exception;

  Result<Committed> ensure(Task.Ensure task) throws Exception;

  Committed awaitStandbys(Task.AwaitStandbys task) throws Exception;

  Staged stage(Task.Staging task) throws Exception;

  Cleaned sweep(Task.Sweeping task) throws Exception;

  Cleaned clean(Task.Cleaning task) throws Exception;

  TenantChanged changeTenant(Task.ChangingTenant task) throws Exception;

  TakenBack takeBack(Task.TakingBack task) throws Exception;
}
