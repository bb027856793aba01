// Approving, cancelling, and pausing a backfill. All go for a whole chain, so `saga` here is always its last step.
import {call, fleetPath, sagaPath} from './api.js';
import {action, count, el, href, note, sagaLink, sentence} from './dom.js';
import {may, userName} from './session.js';
import {targets} from './waves.js';

const UNDECIDED = ['queued', 'staging', 'held', 'trial', 'preparing'];

/** A trial can be approved before it begins only as far as a second approver goes. */
const isDue = saga => saga.awaitsApproval && (!saga.wave || ['held', 'trial'].includes(saga.state));
const isOwn = saga => userName() != null && saga.submittedBy === userName();

function obstacle(fleet, saga) {
  if (!may('approve', fleet)) return 'Approving it needs the permission approve.';
  if (saga.secondApprover && isOwn(saga)) return 'You have submitted it, so another user must approve it.';
  return saga.secondApprover && userName() == null && 'Only a named user can approve it.';
}

function meaning(saga) {
  if (saga.state === 'trial') return `An approval gives the change to every member. It is on ${targets(saga)} so far.`;
  if (saga.wave) return `An approval lets the trial begin on ${targets(saga)}.`;
  return saga.steps ? `An approval lets all ${saga.steps.length} steps run on every member.` : 'An approval applies the script on every member.';
}

function cancelQuestion(saga, submitted) {
  if (saga.state === 'committing') return 'The change has committed, and stays. Stop its upkeep?';
  if (['running', 'pausing', 'paused'].includes(saga.backfill)) return 'The rows that the backfill has changed stay changed, and the nodes may differ in them. Cancel the rest?';
  if (!saga.wave || saga.dryRun || saga.state === 'held') return saga.steps ? 'Cancel the steps that have not committed?' : 'Cancel this saga?';
  return saga.hasUndo ? `${submitted?.undoWarning ? `${sentence(submitted.undoWarning)} ` : ''}Take this change back on any canary that has it?` : 'There is no undo script, so any canary that has the change keeps it, and is left out. Cancel it?';
}

export const mayWiden = (fleet, saga) => saga.state === 'trial' && isDue(saga) && !obstacle(fleet, saga);

export function decisionButtons(fleet, saga, submitted, refused) {
  const send = (verb, question) => action(refused, question, () => call(`${sagaPath(fleet, saga.id)}/${verb}`, {body: {}}));
  const mayCancel = may('approve', fleet) || (isOwn(saga) && may('submit', fleet));
  // A button that looks the same keeps its old handler, so it carries the state that its question is about.
  return [isDue(saga) && !obstacle(fleet, saga) && el('button.primary', {'data-state': saga.state, onclick: send(saga.wave ? `approve?ifState=${saga.state}` : 'approve', `${meaning(saga)} Approve ${saga.id}?`)}, 'Approve'),
    mayCancel && ['rehearsing', 'running'].includes(saga.backfill) && el('button', {onclick: send('pause', null)}, 'Pause'),
    mayCancel && (saga.backfill === 'paused' || (saga.backfill === 'running' && saga.nodes.some(node => node.state === 'stopped'))) && el('button.primary', {onclick: send('resume', null)}, 'Resume'),
    mayCancel && may('submit', fleet) && saga.backfill === 'stopped' && saga.state === 'aborted' && !saga.migration && el('button.primary', {
      onclick: action(refused, null, async () => { location.hash = href('fleets', fleet, 'sagas', (await call(`${sagaPath(fleet, saga.id)}/resume`, {body: {}})).id); }),
    }, 'Go on from where it stopped'),
    mayCancel && (UNDECIDED.includes(saga.state) || saga.inUpkeep) &&
      el('button', {'data-state': saga.state, 'data-backfill': saga.backfill, onclick: send('cancel', cancelQuestion(saga, submitted))}, saga.inUpkeep ? 'Stop the upkeep' : 'Cancel')];
}

export async function decisionNote(fleet, saga, submitted, signal) {
  if (!isDue(saga)) return null;
  const queue = saga.migration ? (await call(`${fleetPath(fleet)}/sagas?state=queued&limit=1000`, {signal})).sagas : [];
  const own = queue.findIndex(other => other.id === saga.id);
  const files = (own < 0 ? queue : queue.slice(0, own)).filter(other => other.migration && !other.partOf).reverse();
  return note('wary', el('p', el('strong', 'It waits for an approval. '), meaning(saga), ' ', obstacle(fleet, saga)),
    submitted && el('p', `Its script has ${count(submitted.hazardCount, 'hazard')}.`,
      saga.wave && (saga.hasUndo ? ' A cancel runs the undo script on the canaries.' : ' It has no undo script, so after a cancel the canaries keep the change, and are left out.')),
    submitted?.undoWarning && el('p', el('strong', sentence(submitted.undoWarning))),
    files.length > 0 && el('details', el('summary', {'data-key': 'files'}, `${count(files.length, 'more migration')} in the queue may then run with no approval of their own`),
      files.map(file => el('', sagaLink(fleet, file.id)))));
}
