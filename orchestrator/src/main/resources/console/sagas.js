// Lists of sagas: those under way, and all of them with a search.
import {call, fleetPath} from './api.js';
import {badge, card, count, el, fill, here, href, offsetOf, pager, sagaLink, span, table, tone, when} from './dom.js';
import {slowest} from './progress.js';
import {targets} from './waves.js';

const PAGE = 20;
const UNDER_WAY = ['trial', 'held', 'committing', 'preparing', 'staging', 'compensating'];

export const badges = saga => el('span.row', badge(saga.state), saga.urgent && badge('urgent'), saga.online && badge('online'), saga.backfill && badge(saga.backfill === 'paused' ? 'paused' : 'backfill'), saga.dryRun && badge('dry run'),
  saga.history?.group.length > 0 && badge(`${saga.history.group.length} files`));
export const followersLink = (fleet, saga) => saga.followers > 0 &&
  el('a', {href: `${href('fleets', fleet)}?${new URLSearchParams({behind: saga.id})}`}, `${count(saga.followers, 'saga')} behind it did not run`);

function remark(fleet, saga) {
  if (saga.behind) return ['Did not run, because ', sagaLink(fleet, saga.behind), ' did not commit'];
  if (saga.state === 'trial') return `On trial on ${targets(saga)}. Every other saga waits until it is approved or cancelled.`;
  if (saga.state === 'held') return 'Waits for an approval.';
  if (saga.backfill === 'paused') return 'Its backfill is paused, and later sagas wait.';
  const failure = saga.error ?? saga.lastFailure;
  return [failure && el('', failure.node && `${failure.node}: `, failure.message, failure.blocker && `; blocked by ${failure.blocker}`), slowest(saga), followersLink(fleet, saga),
    saga.state === 'committed' && saga.failed && el('', `Left out: ${count(saga.failed.reduce((sum, fault) => sum + fault.count, 0), saga.perTenant ? 'tenant' : 'node')}`),
    saga.waitingFor && el('', 'Waits for ', sagaLink(fleet, saga.waitingFor)),
    saga.state === 'queued' && new Date(saga.at) > new Date() && ['Scheduled for ', when(saga.at)]];
}

/** A long queue would push these off the list's first page. */
export async function underWay(fleet, counts, signal) {
  const lists = await Promise.all(UNDER_WAY.filter(state => counts[state]).map(state => call(`${fleetPath(fleet)}/sagas?state=${state}&limit=10`, {signal})));
  const sagas = lists.flatMap(list => list.sagas);
  return sagas.length > 0 && card('Under way', counts.queued > 0 && el('span.muted', `${counts.queued} queued`),
    table(['Saga', 'State', 'Note'], sagas.map(saga => [sagaLink(fleet, saga.id), badges(saga), remark(fleet, saga)])));
}

export function sagasCard(fleet, query, signal) {
  const filter = Object.fromEntries(['state', 'search', 'behind'].map(name => [name, query.get(name) ?? '']));
  const offset = offsetOf(query.get('offset'));
  const address = changes => here({offset: 0, tenants: '', tenant: '', from: 0, ...changes});
  const search = el('input', {type: 'search', id: 'search', value: filter.search, placeholder: 'id or SQL', 'aria-label': 'Text in an id or a script'});
  const onsubmit = event => {
    event.preventDefault();
    location.hash = address({search: search.value.trim(), state: '', behind: ''});
  };
  const [filters, list] = [el('p.row'), el('')];
  return {
    card: card('Sagas', el('form.row', {onsubmit, role: 'search'}, search, el('button', 'Search')), filters, list),
    async load() {
      // A search must also find a follower.
      const page = await call(`${fleetPath(fleet)}/sagas?${new URLSearchParams({...filter, fold: !filter.search, offset, limit: PAGE})}`, {signal});
      const total = Object.values(page.counts).reduce((sum, amount) => sum + amount, 0);
      fill(filters, [['', total], ...Object.entries(page.counts).filter(([name, amount]) => amount || name === filter.state)].map(([name, amount]) =>
        el(`a.badge.${tone(name)}`, {href: address({state: name, search: '', behind: ''}), 'aria-current': name === filter.state && !filter.behind && !filter.search && 'true', 'data-key': `state ${name}`}, `${name || 'all'} ${amount}`)));
      fill(list,
        filter.behind && el('p', 'These did not run, because ', sagaLink(fleet, filter.behind), ' did not commit.'),
        filter.search && el('p', `${count(page.count, 'saga')} found.`),
        page.sagas.length ? sagaTable(fleet, page.sagas) : !filter.search && el('p.muted', total ? 'No saga here.' : 'Nothing has been submitted yet.'),
        pager(offset, PAGE, page.count, (label, to) => el('a', {href: address({offset: to})}, label), ['Newer', 'Older']));
      return page.counts;
    },
  };
}

const sagaTable = (fleet, sagas) => table(['Id', 'State', 'Version', 'Submitted', 'By', 'Took', 'Note'], sagas.map(saga => [
  sagaLink(fleet, saga.id), badges(saga), saga.version, when(saga.submittedAt), saga.submittedBy,
  saga.millis != null && el('span.number', span(saga.millis)), remark(fleet, saga)]));
