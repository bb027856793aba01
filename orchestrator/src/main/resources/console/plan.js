// What a submit would do: by its text, and on request by the nodes' tables.
import {call, fleetPath} from './api.js';
import {action, card, count, el, fill, names, note, number, scroll, sentence, table} from './dom.js';
import {hazardList} from './script.js';

const STATEMENTS = 200;

const size = bytes => bytes < 10 << 20 ? `${number(Math.floor(bytes / 1024))} KiB` : `${number(Math.floor(bytes / 2 ** 20))} MiB`;

/** `jump` goes to a line, and `button` submits. */
export function planCard(fleet, body, report, jump, button) {
  const [outlook, refused] = [el('', {role: 'status'}), el('')];
  const ask = action(refused, null, async () => {
    const {sql, steps, online, shared, tenantBatch} = body;
    fill(outlook, el('p.muted', 'Asking the nodes…'));
    const asked = call(`${fleetPath(fleet)}/plan`, {body: {scripts: [{name: 'script', sql, steps}], online, shared, tenantBatch}});
    fill(outlook, describeOutlook(await asked.finally(() => fill(outlook))));
  });
  return card('Plan', el('button', {onclick: ask}, 'Ask the nodes'),
    scroll('Plan', table(['Step', 'Line', 'Treatment', 'Statement'], report.statements.slice(0, STATEMENTS).map(each => [each.step, each.line,
      [each.treatment, each.stages.length > 0 && el('.muted', `stages ${each.stages.join(', ')}`)], el('code', each.sql.slice(0, 200))]))),
    report.statements.length > STATEMENTS && el('p.muted', `And ${count(report.statements.length - STATEMENTS, 'more statement')}.`),
    refused, outlook,
    hazardList(report.hazards.slice(0, 1000), report.hazards.length, jump),
    report.warnings.map(warning => note('wary', sentence(warning))),
    el('p.row', el('span.muted.grow', `${count(report.hazards.length, 'hazard')} found in the text. ${report.effect}`), button));
}

function describeOutlook({refused, scripts: [{statements}], silent}) {
  const onTables = statements.filter(each => each.table).slice(0, STATEMENTS);
  return [
    onTables.length > 0 && scroll('On the nodes', table(['Line', 'Table', 'Largest on', 'Size', 'Rows', 'Lock', 'Way', 'Disk'], onTables.map(each =>
      [each.line, each.table, each.node, size(each.bytes), number(each.rows), each.lock, each.way.replace('-', ' '), each.disk > 0 && size(each.disk)]))),
    statements.flatMap(each => each.obstacles.map(obstacle => note('bad',
      el('p', el('strong', `Line ${each.line}, on ${names(obstacle.nodes)}${obstacle.tenant ? `, in tenant ${obstacle.tenant}` : ''}: `), obstacle.message), obstacle.hint && el('p', obstacle.hint)))),
    silent.map(node => note('wary', `Node ${node.node} cannot say: ${node.message}`)),
    !refused && !silent.length && note('good', 'No node has an obstacle.')];
}
