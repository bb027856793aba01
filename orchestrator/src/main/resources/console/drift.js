// The comparison of a fleet's schemas, on request.
import {call, fleetPath} from './api.js';
import {card, count, el, fill, findings, note, scroll, table, when} from './dom.js';
import {nodeButtons} from './nodes.js';

export function driftCard(fleet, signal) {
  const [result, age, buttons, refused, differences] = [el('', {role: 'status'}), el(''), el('.row'), el(''), el('')];
  let nodes = [];
  let suspects = [];
  let asking = false;
  let revision;
  let checked = null;

  function showRest() {
    fill(buttons, nodes.filter(node => suspects.includes(node.name)).slice(0, 10).map(node => nodeButtons(fleet, node, nodes, refused)));
    fill(age, checked && el('p', el('span.muted', 'Checked ', when(checked.time)), checked.revision !== revision && el('strong', ' The fleet has changed since, so check again.')));
  }

  async function check() {
    if (asking) return;
    [asking, suspects, checked] = [true, [], null];
    fill(result, note('', 'Reading the nodes’ catalogs…'));
    fill(differences);
    showRest();
    try {
      const before = (await call(`${fleetPath(fleet)}/revision`, {signal})).revision;
      const report = await call(`${fleetPath(fleet)}/drift`, {signal});
      checked = {time: new Date().toISOString(), revision: before};
      revision = Math.max(revision, before);
      suspects = report.findings.flatMap(each => each.nodes);
      fill(result, findings(fleet, report.findings.toReversed()));
      fill(differences, groups(report.tenants), report.differences.length > 0 && scroll('Differences', table(['Object', 'Difference'], report.differences.map(row))),
        report.count > report.differences.length && el('p.muted', `And ${report.count - report.differences.length} more.`));
    } catch (error) {
      fill(result, note('bad', `No answer on drift: ${error.message}`));
    }
    asking = false;
    showRest();
  }

  return {
    card: card('Drift', el('button', {onclick: check}, 'Check for drift'), result, age, el('p', buttons), refused, differences),
    show(members, newest) {
      ({nodes} = members);
      revision = newest;
      showRest();
    },
  };
}

const tenantNames = tenants => tenants.map(tenant => `${tenant.name} on ${tenant.node}`).join(', ');

/** Every tenant that is not like most. */
const groups = tenants => tenants?.groupCount > 1 && el('details',
  el('summary', `The ${count(tenants.count - tenants.groups[0].count, 'odd tenant')}`),
  scroll('Odd tenants', tenants.groups.slice(1).map(group => el('p', el('span.muted', `${group.count} alike: `), tenantNames(group.tenants)))));

const row = each => [`${each.kind} ${each.object}`, [
  el('p', each.tie && [el('span.badge.wary', 'tie'), ' '], each.summary),
  each.facets?.map(facet => el('pre', `- ${facet.name}: ${facet.expected ?? '(not set)'}\n+ ${facet.name}: ${facet.found ?? '(not set)'}`)),
  each.mend && [el('p.muted', 'To mend it, run there:'), el('pre', each.mend)]]];
