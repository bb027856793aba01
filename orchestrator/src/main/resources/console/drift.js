// The comparison of a fleet's schemas, on request.
import {call, fleetPath} from './api.js';
import {card, command, count, el, fill, names, note, scroll, table, when} from './dom.js';
import {nodeButtons} from './nodes.js';
import {tenantNames} from './tenants.js';

export function driftCard(fleet, signal) {
  const [result, buttons, refused, differences] = [el('', {role: 'status'}), el('.row'), el(''), el('')];
  let nodes = [];
  let suspects = [];
  let asking = false;
  const showButtons = () => fill(buttons, nodes.filter(node => suspects.includes(node.name)).slice(0, 10).map(node => nodeButtons(fleet, node, nodes, refused)));

  async function check() {
    if (asking) return;
    asking = true;
    suspects = [];
    fill(result, note('', 'Reading the nodes’ catalogs…'));
    fill(differences);
    try {
      const report = await call(`${fleetPath(fleet)}/drift`, {signal});
      const real = report.differences.filter(each => !each.advisory);
      suspects = real.filter(each => !each.tenants).flatMap(each => each.tie ? [...each.nodes, ...each.against] : each.nodes);
      fill(result, verdict(report, real));
      fill(differences, report.differences.length > 0 && scroll('Differences', table(['Object', 'Difference'], report.differences.map(row))),
        report.count > report.differences.length && el('p.muted', `And ${report.count - report.differences.length} more.`));
    } catch (error) {
      fill(result, note('bad', `No answer on drift: ${error.message}`));
    }
    asking = false;
    showButtons();
  }

  return {
    card: card('Drift', el('button', {onclick: check}, 'Check for drift'), result, el('p', buttons), refused, differences),
    show(members) {
      ({nodes} = members);
      showButtons();
    },
  };
}

function verdict(report, real) {
  const ties = real.filter(each => each.tie);
  const odd = [...new Set(real.filter(each => !each.tie && !each.tenants).flatMap(each => each.nodes))].sort();
  const tied = [...new Set(ties.filter(each => !each.tenants).flatMap(each => [...each.nodes, ...each.against]))].sort();
  const say = (headline, ...rest) => el('p', el('strong', headline), ' ', rest);
  const compared = report.compared.length;
  return el(`.note.${report.drift ? 'bad' : report.complete && (compared > 1 || report.tenants) ? 'good' : 'wary'}`,
    odd.length > 0 && say(`Drift on ${names(odd)}.`, 'It differs from the majority, and the next script may fail there. Mend it by hand, and check again. To go on without it meanwhile, pause it.'),
    tied.length > 0 && say(`A tie between ${tied.length === 2 ? tied.join(' and ') : names(tied)}.`, 'They differ, and there is no majority, so Lockstep cannot tell which is right. ',
      report.complete ? 'Compare each side with your migrations.' : 'Bring back the node that was not compared, or compare each side with your migrations.', ' Then mend the wrong one by hand, or pause it.'),
    report.drift && report.tenants?.groupCount > 1 && say(`The ${count(report.tenants.count, 'tenant')} have ${report.tenants.groupCount} different schemas.`, 'Mend the odd ones by hand, and check again.'),
    report.drift && el('p', 'If an object is meant to differ, give the server its name with ', command('--ignore'), '.'),
    !report.drift && (compared < 2 && !report.tenants ? say('Nothing to compare.', `${count(compared, 'node')} could be read.`)
      : say(`No drift among ${count(compared, 'node')}${report.tenants ? ` and ${count(report.tenants.count, 'tenant')}` : ''} at version ${report.version}.`)),
    report.tenants?.aheadCount > 0 && el('p', `Ahead on purpose, and not compared: ${tenantNames(report.tenants.ahead, report.tenants.aheadCount)}`),
    report.skipped.map(node => el('p', `Not compared: ${node.node} (${node.why})`)),
    el('p.muted', 'Checked ', when(new Date().toISOString())));
}

/** A tie names both sides alike, since neither is the standard. */
function row(each) {
  const own = each.tenants ? tenantNames(each.tenants, each.tenantCount) : names(each.nodes);
  const others = !each.tie ? 'the majority' : each.tenants ? 'as many others' : names(each.against);
  const sides = {extra: `Present on ${own}, absent on ${others}`, missing: `Present on ${others}, absent on ${own}`};
  return [`${each.kind} ${each.object}`, [
    el('p', each.tie && [el('span.badge.wary', 'tie'), ' '], sides[each.change] ?? `Differs between ${own} and ${others}`, each.advisory && ' (advisory: another major version of PostgreSQL)'),
    each.facets?.map(facet => el('pre', `${facet.name} on ${others}: ${facet.expected ?? '(not set)'}\n${facet.name} on ${own}: ${facet.found ?? '(not set)'}`)),
    each.mend && [el('p.muted', `To mend it, run on ${own}:`), el('pre', each.mend)]]];
}
