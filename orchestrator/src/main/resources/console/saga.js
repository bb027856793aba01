// One saga: what happened, where and why.
import {call, isFinal, sagaPath} from './api.js';
import {decisionButtons, decisionNote, mayWiden} from './decide.js';
import {action, badge, card, count, el, fill, href, names, note, number, sagaLink, save, scroll, span, table, tone, when} from './dom.js';
import {lanes} from './lanes.js';
import {live} from './live.js';
import {historyHref} from './migrations.js';
import {progress} from './progress.js';
import {replayCard} from './replay.js';
import {badges, followersLink} from './sagas.js';
import {scriptCards} from './script.js';
import {may} from './session.js';
import {failedCard, nextWaveForm, waveNote} from './waves.js';

export function sagaPage({page, signal, query}, fleet, id) {
  const path = sagaPath(fleet, id);
  const [head, refused, why, decision, wave, steps, nodes, swimlanes] = Array.from({length: 8}, () => el(''));
  const nextWave = nextWaveForm(fleet, id, refused);
  const stepper = replayCard(path, Number.parseInt(query.get('step')), signal);
  const script = scriptCards(id);
  const exported = action(refused, null, async () => save(`${id}.json`, JSON.stringify(await call(`${path}/export`), null, 2)));
  let submitted;
  let replay;
  let revision;
  return live(fleet, signal, async () => {
    const saga = await call(path, {signal});
    const [whole, awaited] = await Promise.all([saga.partOf, saga.waitingFor].map(other => other && call(sagaPath(fleet, other), {signal})));
    const chain = whole ?? saga;
    if (!saga.recovered) submitted ??= await call(`${path}/script`, {signal});
    const changed = saga.revision !== revision;
    if (changed) replay = await loadReplay(path, signal);
    revision = saga.revision;
    fill(decision, waveNote(saga), await decisionNote(fleet, chain, submitted, signal));
    if (!mayWiden(fleet, saga)) nextWave.remove();
    else if (!wave.firstChild) wave.append(nextWave);
    fill(head, el('.row', el('.row.title', el('h1', saga.id), badges(saga)),
      decisionButtons(fleet, chain, submitted, refused), again(fleet, chain, submitted), el('button', {onclick: exported}, 'Export')), people(saga));
    fill(why, query.has('repeated') && repeatedNote(saga, query.get('repeated')), explanation(fleet, saga, awaited, replay));
    fill(steps, chain.steps && stepsCard(fleet, chain, id), groupCard(saga, script.jump));
    fill(nodes, failedCard(fleet, saga), nodesCard(saga));
    fill(swimlanes, lanes(saga, replay));
    if (!head.isConnected) page.replaceChildren(head, refused, why, decision, wave, steps, nodes, script.cards, swimlanes, stepper.card);
    script.show(saga, submitted, chain.awaitsApproval);
    if (changed) stepper.show(replay);
    return saga.endedAt || ['held', 'trial'].includes(saga.state) || awaited ? 10000 : 1000;
  });
}

/** The page is still of use for a saga that is too long to replay. */
async function loadReplay(path, signal) {
  try {
    return await call(`${path}/replay`, {signal});
  } catch (error) {
    if (!isFinal(error) && !error.status) throw error;
    return {timeline: [], decidedAnew: true, unavailable: error.message};
  }
}

const people = saga => el('p.muted', 'Submitted ', when(saga.submittedAt), saga.submittedBy && ` by ${saga.submittedBy}`,
  saga.approvedBy && `, approved by ${saga.approvedBy}`, saga.cancelledBy && `, cancelled by ${saga.cancelledBy}`);

const repeatedNote = (saga, ignored) => note('wary', el('p', el('strong', 'Nothing new has run. '),
  `The id ${saga.id} was used before for the same script, and this is that first saga. To run the script again, give it another id.`),
ignored && el('p', `The options that you have changed were ignored: ${ignored}.`));

/** A migration comes again from its folder, or the history would not know of it. */
function again(fleet, saga, submitted) {
  if (!may('submit', fleet) || !submitted || saga.migration || submitted.options.tenantBase || submitted.options.tenantInit || !['aborted', 'rehearsed'].includes(saga.state)) return null;
  const address = more => `${href('fleets', fleet, 'submit')}?${new URLSearchParams({from: saga.id, ...more})}`;
  return [saga.state === 'rehearsed' && el('a.button.primary', {href: address({apply: true})}, 'Apply'), el('a.button', {href: address()}, 'Edit and submit again')];
}

function explanation(fleet, saga, awaited, replay) {
  const failure = saga.lastFailure ?? saga.error;
  const where = ({node, message}) => `${node ? ` on node ${node}` : ''}: ${message}`;
  const detail = (label, text) => text && el('p', el('span.muted', `${label}: `), text);
  // The replay's sentence tells of setbacks that are past, so it is only for a saga's end.
  const cause = saga.endedAt ? replay.cause ?? failure?.message : failure && `${saga.lastFailure ? 'Held up' : 'Error'}${where(failure)}`;
  return [note(saga.lastFailure ? 'wary' : tone(saga.state), cause && el('p', el('strong', cause)), el('p', cause ? saga.summary : el('strong', saga.summary)),
    detail('Waits for', awaited && [sagaLink(fleet, awaited.id), ' ', badge(awaited.state), awaited.summary !== saga.summary && ` ${awaited.summary}`]),
    detail('Stopped by', saga.behind && sagaLink(fleet, saga.behind)), el('p', followersLink(fleet, saga)),
    detail('Replay', replay.unavailable ?? (!replay.decidedAnew && 'Inputs that were recorded under older rules are shown from their recorded facts, and were not decided anew.')),
    detail('Tenant', failure?.tenant), detail('File', failure?.file), detail('Blocked by', failure?.blocker), detail('Detail', failure?.detail), detail('Hint', failure?.hint), detail('Result columns changed', names(saga.reshaped)),
    saga.history && el('p', saga.history.undo ? 'It undoes a migration of the ' : 'It belongs to the ', el('a', {href: historyHref(fleet, saga.history)}, `history ${saga.history.name ?? 'of migrations'}`), '.',
      saga.state === 'aborted' && [' It is sent again by ', el('code', saga.history.command), ', not from here.']),
    (failure?.code === 'node-down' || saga.state === 'committing') && !saga.endedAt && failure?.node && el('p', 'To go on without that node, pause it on ', el('a', {href: href('fleets', fleet)}, 'the fleet’s page'), '.')),
  saga.warnings.length > 0 && note('wary', saga.warnings.map(warning => el('p', warning))),
  replay.difference && note('bad', el('pre', replay.difference.crash ?? replay.difference.diff.join('\n')))];
}

const stepsCard = (fleet, chain, id) => card('Steps', el('span.muted', chain.backfill ? 'Each step but a backfill is atomic, and the chain is not.' : 'Each step is atomic, and the chain is not.'), scroll('Steps', table(['Step', 'Saga', 'State', 'Version'],
  chain.steps.map((step, i) => [i + 1, step.id === id ? el('strong', step.id) : sagaLink(fleet, step.id), badge(step.state), step.version]))));

const groupCard = ({history, error}, jump) => history?.group.length > 0 && card('Group', el('span.muted', 'Its files commit together, or none does.'),
  scroll('Group', table(['File', 'Begins at'], history.group.map(file => [[file.name, ' ', error?.file === file.name && badge('failed')],
    file.line > 0 && el('button.link', {'data-key': file.name, onclick: () => jump(file.line)}, `line ${file.line}`)]))));

function nodesCard(saga) {
  if (!saga.nodes.length) return null;
  const rank = node => node.error ? 0 : node.build ? 1 : 2;
  return card('Nodes', null, scroll('Nodes', table(['Node', 'State', 'Commit mode', 'Note'], saga.nodes.toSorted((a, b) => rank(a) - rank(b)).map(node => [
    [node.name, saga.wave?.nodes.includes(node.name) && el('span.muted', ' (canary)')],
    el('span.row', node.error && badge(saga.error || saga.failed ? 'failed' : 'held up'), node.interrupted && badge('interrupted'), !((node.error || node.interrupted) && node.state === 'clean') && badge(node.rehearsal?.result === 'passed' ? 'passed' : node.state)),
    el('span', {title: node.why}, node.commit), nodeNote(node)]))));
}

function nodeNote({error, interrupted, build, rehearsal, tenants, tenantsLeftOut, tenantsAhead, bystander, rows}) {
  const place = error && [error.tenant && `tenant ${error.tenant}`, error.file, error.line && `line ${error.line}`, error.sqlstate && `SQLSTATE ${error.sqlstate}`].filter(Boolean).join(', ');
  const list = (label, items) => items?.length > 0 && el('', el('span.muted', `${label} `), items.join(', '));
  return [error && [el('', place && `${place}: `, error.message), [error.detail, error.blocker].map(text => text && el('.muted', text))],
    interrupted && el('', 'It was stopped before its end, so the script may fail here too.'),
    build && progress(build), rows != null && el('', `${number(rows)} rows changed`), bystander && el('', 'It writes only its ledger, because another node runs the script on its instance.'),
    tenants != null && el('', count(tenants, 'tenant'), tenantsAhead > 0 && `, ${tenantsAhead} of them ahead`, tenantsLeftOut > 0 && `, and ${tenantsLeftOut} left out`),
    rehearsal?.millis != null && el('', `${span(rehearsal.millis)} in its transaction`),
    list('Locks', rehearsal?.locks.map(lock => `${lock.object} (${lock.mode})`)), list('Rewrites', rehearsal?.rewritten), list('Reshapes', rehearsal?.reshaped)];
}
