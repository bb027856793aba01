// A fleet's nodes, with what to do about each one that is not well.
import {call, fleetPath} from './api.js';
import {action, badge, card, el, fill, findings, note, sagaLink, scroll, table, tone} from './dom.js';
import {may} from './session.js';

export const tally = states => el('.row', Object.entries(states).map(([state, number]) => el(`span.badge.${tone(state)}`, `${number} ${state}`)));

/** Pause or resume, whichever fits the node. */
export function nodeButtons(fleet, node, nodes, refused) {
  const isLast = node.member && !nodes.some(other => other.member && other !== node);
  const button = (verb, question) => el('button', {
    'data-last': isLast,
    onclick: action(refused, question, () => call(`${fleetPath(fleet)}/nodes/${encodeURIComponent(node.name)}/${verb.toLowerCase()}`, {body: {}})),
  }, `${verb} ${node.name}`);
  return may('manage', fleet) && [
    (node.state === 'paused' || (node.state === 'joining' && node.error != null)) && button('Resume', `Let ${node.name} catch up and join again?`),
    ['active', 'down', 'joining', 'behind'].includes(node.state) && button('Pause', isLast
      ? `${node.name} is the last member, so every saga will abort until a node is resumed. Pause it?` : `Sagas will commit without ${node.name} until it is resumed. Pause it?`)];
}

export function nodesCard(fleet) {
  const [counts, advice, refused, list] = [el(''), el(''), el(''), el('')];
  return {
    card: card('Nodes', counts, advice, refused, list),
    show({nodes, findings: found}) {
      fill(counts, tally(Object.fromEntries([...Map.groupBy(nodes, node => node.state)].map(([state, group]) => [state, group.length]))));
      fill(advice, findings(fleet, found), found.some(each => each.nodes.length) && !may('manage', fleet) && el('p.muted', 'Pausing and resuming need the permission manage.'));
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
