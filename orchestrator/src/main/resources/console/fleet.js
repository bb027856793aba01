// The list of fleets, and one fleet's page.
import {call, fleetPath} from './api.js';
import {command, el, fill, href, table} from './dom.js';
import {driftCard} from './drift.js';
import {live} from './live.js';
import {nodesCard, tally} from './nodes.js';
import {sagasCard, underWay} from './sagas.js';
import {may} from './session.js';
import {tenantsCard} from './tenants.js';

export function fleetsPage({page, signal}) {
  return live(null, signal, async () => {
    const {fleets} = await call('v1/fleets', {signal});
    fill(page, el('h1', 'Fleets'), el('section', fleets.length
      ? table(['Fleet', 'Version', 'Nodes'], fleets.map(fleet => [el('a', {href: href('fleets', fleet.name)}, fleet.name), fleet.version, tally(fleet.states)]))
      : el('p.muted', 'No fleet that you may read has a node yet. Add one with ', command('default', 'node add NAME=URL'), '.')));
    return 2000;
  });
}

export function fleetPage({page, signal, query}, fleet) {
  const [head, now] = [el('.row'), el('')];
  const nodes = nodesCard(fleet);
  const drift = driftCard(fleet, signal);
  const tenants = tenantsCard(fleet, query, signal);
  const sagas = sagasCard(fleet, query, signal);
  return live(fleet, signal, async revision => {
    const [members, counts] = await Promise.all([call(`${fleetPath(fleet)}/nodes`, {signal}), sagas.load()]);
    const running = await underWay(fleet, counts, signal);
    fill(head, el('h1', fleet), el('span.muted.grow', `version ${members.version}`),
      el('a.button', {href: href('fleets', fleet, 'migrations')}, 'Migrations'),
      may('submit', fleet) && el('a.button.primary', {href: href('fleets', fleet, 'submit')}, 'Submit a script'));
    fill(now, running);
    [nodes, drift, tenants].forEach(part => part.show(members, revision));
    if (!head.isConnected) {
      page.replaceChildren(head, now, nodes.card, drift.card, tenants.card, sagas.card);
      if (query.size) (query.has('tenants') ? tenants : sagas).card.scrollIntoView({block: 'nearest'});
    }
    // Neither the progress of a task nor the count of tenants is in the revision.
    return running ? 1000 : members.tenants == null ? 10000 : 2000;
  });
}
