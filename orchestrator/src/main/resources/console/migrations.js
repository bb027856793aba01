// The files of a migration directory, as far as the fleet knows them.
import {call, fleetPath, sagaPath} from './api.js';
import {badge, card, command, count, el, fill, href, note, pager, sagaLink, table, tone, when} from './dom.js';
import {live} from './live.js';
import {underWay} from './sagas.js';

const PAGE = 50;

const stateOf = file => file.trial ? 'trial' : file.behind ? 'behind' : file.state;

export function migrationsPage({page, signal, query}, fleet) {
  const shared = query.get('shared') === 'true';
  const [head, failures, counts, list] = [el('.row'), el(''), el('p.row'), el('')];
  const name = el('input', {type: 'search', id: 'name', placeholder: 'part of a name', 'aria-label': 'Part of a file’s name', oninput: () => turn(0)});
  let files = [];
  let offset = 0;

  function turn(to) {
    offset = to;
    const wanted = name.value.trim().toLowerCase();
    const shown = files.filter(file => wanted ? file.name.toLowerCase().includes(wanted) : !file.behind);
    const behind = wanted ? [] : files.filter(file => file.behind);
    fill(list,
      behind.length > 0 && el('details', el('summary', {'data-key': 'behind'}, `${count(behind.length, 'file')} did not run, because an earlier one did not commit`), fileTable(fleet, behind)),
      shown.length ? fileTable(fleet, shown.slice(offset, offset + PAGE)) : el('p.muted', files.length ? 'No such file.' : ['No migration has run. Apply a folder with ', command('lockstep migrate DIR'), '.']),
      pager(offset, PAGE, shown.length, (label, next) => el('button', {onclick: () => turn(next)}, label), ['Newer', 'Older']));
  }

  return live(fleet, signal, async () => {
    const history = await call(`${fleetPath(fleet)}/migrations?shared=${shared}`, {signal});
    files = [...history.migrations, ...history.undone].reverse();
    const failed = files.filter(file => stateOf(file) === 'failed').slice(0, 5);
    const sagas = await Promise.all(failed.map(file => call(sagaPath(fleet, file.saga), {signal})));
    fill(head, el('h1.grow', history.perTenant ? 'Migrations of the tenants' : shared ? 'Shared migrations' : 'Migrations'),
      (history.perTenant || shared) && el('a.button', {href: `${href('fleets', fleet, 'migrations')}?shared=${!shared}`}, shared ? 'The tenants’ history' : 'The shared history'));
    fill(failures, await underWay(fleet, {held: 1, trial: 1}, signal), failed.map((file, i) => note('bad', el('p', el('strong', `${file.name} ${sagas[i].cancelled ? 'was cancelled' : 'has failed'}`), sagas[i].error?.node && ` on node ${sagas[i].error.node}`,
      sagas[i].error?.file && ` in ${sagas[i].error.file}`, sagas[i].error?.line && ` at line ${sagas[i].error.line}`, !sagas[i].cancelled && [': ', sagas[i].error?.message]),
    el('p', file.partly && 'Some of its steps have committed. ', !sagas[i].cancelled && 'Fix the file or the data. ', 'The next ', command('lockstep migrate'), ' tries it again. Its saga is ', sagaLink(fleet, file.saga), '.'))));
    fill(counts, [...Map.groupBy(files, stateOf)].map(([state, group]) => el(`span.badge.${tone(state)}`, `${group.length} ${state}`)),
      el('span.muted', 'A file that has never been sent is not listed.'));
    turn(offset);
    if (!head.isConnected) page.replaceChildren(head, failures, card('Files', name, counts, list));
  });
}

const fileTable = (fleet, files) => table(['File', 'State', 'When', 'Saga'], files.map(file => [file.name, badge(stateOf(file)), when(file.time),
  [file.saga && sagaLink(fleet, file.saga), file.undo && el('', `Undo (${file.undo.state}): `, sagaLink(fleet, file.undo.saga))]]));
