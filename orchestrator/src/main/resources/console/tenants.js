// A fleet's tenants: their numbers as the workers count them, and on request a page of them.
import {call, fleetPath} from './api.js';
import {badge, card, count, el, fill, note, pager, scroll, table} from './dom.js';

const PAGE = 50;
const NAMED = 5;
const STATES = ['active', 'ahead', 'new', 'behind', 'unknown', 'barred', 'adding', 'missing', 'removed'];

export const tenantNames = (first, all) =>
  first.slice(0, NAMED).map(tenant => `${tenant.name} on ${tenant.node}`).join(', ') + (all > NAMED ? ` and ${all - NAMED} more` : '');

export function tenantsCard(fleet, signal) {
  const [holder, numbers, list] = [el(''), el(''), el('')];
  const name = el('input', {id: 'tenant', placeholder: 'any name', 'aria-label': 'Tenant'});
  const state = el('select', {id: 'tenant-state', 'aria-label': 'State of the tenants'}, el('option', {value: ''}, 'any state'), STATES.map(each => el('option', each)));

  async function load(offset) {
    try {
      const report = await call(`${fleetPath(fleet)}/tenants?${new URLSearchParams({name: name.value.trim(), state: state.value, offset, limit: PAGE})}`, {signal});
      const turn = (label, to) => el('button', {onclick: () => load(to)}, label);
      fill(list,
        report.skipped.map(node => note('wary', `Not listed: node ${node.node} (${node.why})`)),
        report.count ? scroll('List of tenants', table(['Tenant', 'Node', 'State', 'Version', 'Note'],
          report.tenants.map(tenant => [tenant.name, tenant.node, badge(tenant.state), tenant.version, tenant.note]))) : el('p.muted', 'No such tenant.'),
        pager(offset, PAGE, report.count, turn));
    } catch (error) {
      fill(list, note('bad', `No answer on tenants: ${error.message}`));
    }
  }

  const form = el('form.row', {onsubmit: event => { event.preventDefault(); load(0); }}, name, state, el('button', 'List tenants'));
  return {
    card: holder,
    show({tenants: pattern, nodes}) {
      if (pattern == null) return;
      const sum = field => nodes.reduce((all, node) => all + (node[field] ?? 0), 0);
      fill(numbers, el('p.row', el('span.badge.good', `${sum('tenants')} active`), sum('tenantsAhead') > 0 && el('span.badge.wary', `${sum('tenantsAhead')} ahead on purpose`), sum('tenantsLeftOut') > 0 && el('span.badge.bad', `${sum('tenantsLeftOut')} left out`),
        el('span.muted', 'under the pattern ', el('code', pattern), `, on ${count(nodes.filter(node => node.tenants != null).length, 'node')}`)),
      sum('tenantsLeftOut') > 0 && note('wary', 'Scripts do not run in a tenant that is left out. The list gives the reason for each, and the command that takes it in.'));
      if (!holder.firstChild) holder.append(card('Tenants', form, numbers, list));
    },
  };
}
