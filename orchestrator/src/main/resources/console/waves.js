// The targets of a saga that is not for all of them at once: a trial's waves, and those in which it has failed.
import {call, sagaPath} from './api.js';
import {action, card, count, el, href, names, note, scroll, table} from './dom.js';

export const words = text => text.split(/[\s,]+/).filter(Boolean);

/** Who has the change, or is to get it first. */
export function targets({wave, canary, state}) {
  if (state === 'trial' && wave.tenantsAhead != null) return count(wave.tenantsAhead, 'tenant');
  return names([...wave.nodes.length ? wave.nodes : canary ?? [], ...wave.tenants, ...wave.share ? [`${wave.share} of the tenants`] : []]);
}

/** It is made once, so that a live update keeps what is typed. */
export function nextWaveForm(fleet, id, refused) {
  const to = el('input', {id: 'wave', required: '', placeholder: '25%, or names', 'aria-label': 'Targets of the next wave'});
  const onsubmit = event => {
    event.preventDefault();
    action(refused, `Give the change to ${to.value.trim()} too? The saga stays on trial.`, async () => {
      await call(`${sagaPath(fleet, id)}/approve`, {body: {to: words(to.value)}});
      to.value = '';
    })();
  };
  return el('form.row.apart', {onsubmit}, to, el('button', 'Give the next wave'));
}

export const waveNote = ({wave, state}) => state === 'trial' && wave.error &&
  note('bad', el('strong', `Wave ${wave.number + 1} has failed, and no target of it has the change. `), wave.error.message, ' ', wave.error.hint);

export function failedCard(fleet, {failed, state, perTenant}) {
  if (!failed) return null;
  const name = target => target.tenant ? `${target.tenant} on ${target.node}` : target.node;
  return card('Failed targets', state === 'committed' && el('span.muted', 'They were left out, and catch up once they are mended. ',
    el('a', {href: href('fleets', fleet) + (perTenant ? '?tenants=behind' : '')}, 'Those that are still behind')),
    scroll('Failed targets', table(['Error', 'Targets'], failed.map(({error, targets: first, count: all}) => [
      [el('', error.line && `line ${error.line}: `, error.message), error.detail && el('.muted', error.detail)],
      first.map(name).join(', ') + (all > first.length ? ` and ${all - first.length} more` : '')]))));
}
