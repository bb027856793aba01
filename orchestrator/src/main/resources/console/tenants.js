// A fleet's tenants: their numbers as the workers count them, and on request a page of them.
import {call, fleetPath} from './api.js';
import {badge, card, count, el, fill, note, offsetOf, pager, remember, scroll, table} from './dom.js';

const PAGE = 50;
const STATES = ['active', 'ahead', 'new', 'behind', 'unknown', 'barred', 'adding', 'missing', 'removed'];
/** A list asks every node, so it is not renewed at each of a busy fleet's inputs. */
const [SOONEST, LATEST] = [1500, 10000];

export function tenantsCard(fleet, query, signal) {
  const [holder, numbers, list] = [el(''), el(''), el('')];
  const name = el('input', {type: 'search', id: 'tenant', value: query.get('tenant'), placeholder: 'part of a name', 'aria-label': 'Part of a tenant’s name'});
  const state = el('select', {id: 'tenant-state', 'aria-label': 'State of the tenants'}, el('option', {value: ''}, 'any state'), STATES.map(each => el('option', each)));
  state.value = STATES.includes(query.get('tenants')) ? query.get('tenants') : '';
  let wanted = query.has('tenants') ? {search: name.value, state: state.value, offset: offsetOf(query.get('from'))} : null;
  let loaded = {at: 0};

  async function load(revision) {
    const asked = wanted;
    loaded = {at: Infinity, revision};
    try {
      const report = await call(`${fleetPath(fleet)}/tenants?${new URLSearchParams({...asked, limit: PAGE})}`, {signal});
      if (asked !== wanted) return;
      fill(list,
        report.skipped.map(node => note('wary', `Not listed: node ${node.node} (${node.why})`)),
        report.count ? scroll('List of tenants', table(['Tenant', 'Node', 'State', 'Version', 'Note'],
          report.tenants.map(tenant => [tenant.name, tenant.node, badge(tenant.state), tenant.version, tenant.note]))) : el('p.muted', 'No such tenant.'),
        pager(asked.offset, PAGE, report.count, (label, offset) => el('button', {'data-offset': offset, onclick: () => choose({...wanted, offset})}, label)));
    } catch (error) {
      if (asked === wanted) fill(list, note('bad', `No answer on tenants: ${error.message}`));
    } finally {
      loaded = {at: Date.now(), revision};
    }
  }

  function choose(filter) {
    wanted = filter;
    remember({tenants: filter.state || 'all', tenant: filter.search, from: filter.offset});
    load(loaded.revision);
  }

  const onsubmit = event => {
    event.preventDefault();
    choose({search: name.value.trim(), state: state.value, offset: 0});
  };
  const form = el('form.row', {onsubmit}, name, state, el('button', 'List tenants'));
  return {
    card: holder,
    show({tenants: pattern, nodes}, revision) {
      if (pattern == null) return;
      const sum = field => nodes.reduce((all, node) => all + (node[field] ?? 0), 0);
      fill(numbers, el('p.row', el('span.badge.good', `${sum('tenants')} active`), sum('tenantsAhead') > 0 && el('span.badge.wary', `${sum('tenantsAhead')} ahead on purpose`), sum('tenantsLeftOut') > 0 && el('span.badge.bad', `${sum('tenantsLeftOut')} left out`),
        el('span.muted', 'under the pattern ', el('code', pattern), `, on ${count(nodes.filter(node => node.tenants != null).length, 'node')}`)));
      if (!holder.firstChild) holder.append(card('Tenants', form, numbers, list));
      if (wanted && Date.now() - loaded.at > (revision === loaded.revision ? LATEST : SOONEST)) load(revision);
    },
  };
}
