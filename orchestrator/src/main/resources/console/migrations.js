// The files of a migration directory, as far as the fleet knows them.
import {call, fleetPath} from './api.js';
import {badge, card, command, count, el, fill, findings, href, offsetOf, pager, remember, sagaLink, table, tone, when} from './dom.js';
import {live} from './live.js';
import {underWay} from './sagas.js';

const PAGE = 50;

const stateOf = file => file.trial ? 'trial' : file.behind ? 'behind' : file.state;

/** A history has a `name` unless it is the default one. */
export function historyHref(fleet, {name, shared}) {
  const query = new URLSearchParams({...name && {history: name}, ...shared && {shared}});
  return href('fleets', fleet, 'migrations') + (query.size ? `?${query}` : '');
}

function tabs(fleet, history, shown) {
  const all = [{name: null, shared: false}, ...history.histories.filter(each => each.name || each.shared)];
  const label = each => [each.name ?? 'default', each.shared && 'shared'].filter(Boolean).join(', ');
  return all.length > 1 && el('nav.row', {'aria-label': 'Histories'}, all.map(each =>
    el('a.badge', {href: historyHref(fleet, each), 'aria-current': label(each) === label(shown) && 'true'}, label(each))));
}

export function migrationsPage({page, signal, query}, fleet) {
  const which = {name: query.get('history'), shared: query.get('shared') === 'true'};
  const [head, failures, counts, list] = [el('.row'), el(''), el('p.row'), el('')];
  const name = el('input', {type: 'search', id: 'name', value: query.get('search'), placeholder: 'part of a name', 'aria-label': 'Part of a file’s name', oninput: () => turn(0)});
  let files = [];
  let elsewhere = false;
  let offset = offsetOf(query.get('offset'));

  function turn(to) {
    offset = to;
    remember({search: name.value.trim(), offset});
    const wanted = name.value.trim().toLowerCase();
    const shown = files.filter(file => wanted ? file.name.toLowerCase().includes(wanted) : !file.behind);
    const behind = wanted ? [] : files.filter(file => file.behind);
    fill(list,
      behind.length > 0 && el('details', el('summary', {'data-key': 'behind'}, `${count(behind.length, 'file')} did not run, because an earlier one did not commit`), fileTable(fleet, behind)),
      shown.length ? fileTable(fleet, shown.slice(offset, offset + PAGE)) : el('p.muted', files.length ? 'No such file.' : elsewhere ? 'This history has no file. Choose another above.' : ['No migration has run. Apply a folder with ', command(fleet, 'migrate DIR'), '.']),
      pager(offset, PAGE, shown.length, (label, next) => el('button', {'data-offset': next, onclick: () => turn(next)}, label), ['Newer', 'Older']));
  }

  return live(fleet, signal, async () => {
    const history = await call(`${fleetPath(fleet)}/migrations?${new URLSearchParams({shared: which.shared, history: which.name ?? ''})}`, {signal});
    const waiting = await underWay(fleet, {held: 1, trial: 1}, signal);
    if (signal.aborted) return;
    files = [...history.migrations, ...history.undone].reverse();
    elsewhere = history.histories.length > 0;
    const shared = which.shared && history.histories.some(each => each.shared);
    fill(head, el('h1.grow', history.perTenant ? 'Migrations of the tenants' : shared ? 'Shared migrations' : 'Migrations'), tabs(fleet, history, {...which, shared}));
    fill(failures, findings(fleet, history.findings), waiting);
    fill(counts, [...Map.groupBy(files, stateOf)].map(([state, group]) => el(`span.badge.${tone(state)}`, `${group.length} ${state}`)),
      el('span.muted', 'A file that has never been sent is not listed.'));
    turn(offset);
    if (!head.isConnected) page.replaceChildren(head, failures, card('Files', name, counts, list));
  });
}

const fileTable = (fleet, files) => table(['File', 'State', 'When', 'Saga'], files.map(file => [file.name, badge(stateOf(file)), when(file.time),
  [file.saga && sagaLink(fleet, file.saga), file.undo && el('', `Undo (${file.undo.state}): `, sagaLink(fleet, file.undo.saga))]]));
