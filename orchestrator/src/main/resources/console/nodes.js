// A fleet's nodes, with what to do about each one that is not well.
import {call, fleetPath} from './api.js';
import {action, badge, card, command, el, fill, names, note, sagaLink, scroll, table, tone} from './dom.js';
import {may} from './session.js';

export const tally = states => el('.row', Object.entries(states).map(([state, number]) => el(`span.badge.${tone(state)}`, `${number} ${state}`)));

const situation = node => node.state === 'down' && !node.member ? 'out' : node.state === 'joining' && node.error ? 'stuck' : node.state;
const ADVICE = {
  down: () => ['No saga commits while a member is down. Bring back its database or its worker; ', command('lockstep doctor'), ' shows which. Or pause it, and sagas go on without it.'],
  out: () => 'It is not a member, so sagas go on without it. Start its worker to let it join.',
  paused: () => 'Sagas leave it out. Once it is resumed, it catches up and is compared with a member.',
  behind: () => 'A saga has left it out. It catches up by itself once what its note names is mended.',
  stuck: () => 'It cannot join, and sagas go on without it. Mend what its note names, and resume it.',
  diverged: () => 'No script runs on it. Its note says why, and how to take it in again. If you did not expect this, check its URL first.',
};

/** Pause or resume, whichever fits the node. */
export function nodeButtons(fleet, node, nodes, refused) {
  const isLast = node.member && !nodes.some(other => other.member && other !== node);
  const button = (verb, question) => el('button', {
    'data-last': isLast,
    onclick: action(refused, question, () => call(`${fleetPath(fleet)}/nodes/${encodeURIComponent(node.name)}/${verb.toLowerCase()}`, {body: {}})),
  }, `${verb} ${node.name}`);
  return may('manage', fleet) && [
    ['paused', 'stuck'].includes(situation(node)) && button('Resume', `Let ${node.name} catch up and join again?`),
    ['active', 'down', 'joining', 'behind'].includes(node.state) && button('Pause', isLast
      ? `${node.name} is the last member, so every saga will abort until a node is resumed. Pause it?` : `Sagas will commit without ${node.name} until it is resumed. Pause it?`)];
}

export function nodesCard(fleet) {
  const [counts, advice, refused, list] = [el(''), el(''), el(''), el('')];
  return {
    card: card('Nodes', counts, advice, refused, list),
    show({nodes, discoveryProblem}) {
      fill(counts, tally(Object.fromEntries([...Map.groupBy(nodes, node => node.state)].map(([state, group]) => [state, group.length]))));
      fill(advice, discoveryProblem && note('bad', el('strong', 'The list of nodes is not kept up. '), discoveryProblem),
        nodes.length > 0 && !nodes.some(node => node.member) && note('bad', el('strong', 'The fleet has no member, so every saga aborts.')), [...Map.groupBy(nodes, situation)].filter(([name]) => ADVICE[name]).map(([, group]) =>
        el(`.note.${tone(group[0].state)}`, el('p', el('strong', `${names(group.map(node => node.name))} ${group.length > 1 ? 'are' : 'is'} ${group[0].state}. `),
          ADVICE[situation(group[0])](), !may('manage', fleet) && ' Pausing and resuming need the permission manage.'))));
      fill(list, nodes.length ? nodeTable(fleet, nodes, refused) : note('', 'Every node has been removed.'));
    },
  };
}

function nodeTable(fleet, nodes, refused) {
  const healthy = node => node.state === 'active' && !node.reason && !node.owedCleanup.length;
  const manages = may('manage', fleet);
  return scroll('Nodes', table(['Node', 'State', 'Version', 'PostgreSQL', 'Commit mode', 'Note', ...manages ? ['Action'] : []],
    nodes.toSorted((a, b) => healthy(a) - healthy(b)).map(node => [node.name, badge(node.state), node.version, node.postgres, node.commit,
      [node.reason, node.trial && el('', 'Trial: ', sagaLink(fleet, node.trial)), node.owedCleanup.map(id => el('', 'Owes cleanup for ', sagaLink(fleet, id)))],
      ...manages ? [nodeButtons(fleet, node, nodes, refused)] : []])));
}
