// Pages are built from nodes and text alone, so that no user's text is ever read as HTML.

export function el(spec, ...children) {
  const [tag, ...classes] = spec.split('.');
  const node = document.createElement(tag || 'div');
  node.classList.add(...classes.filter(Boolean));
  for (const child of children.flat(Infinity)) {
    if (child?.constructor === Object) {
      for (const [name, value] of Object.entries(child)) {
        if (name.startsWith('on')) node[name] = value;
        else if (value !== false && value != null) node.setAttribute(name, value);
      }
    } else if (child !== false && child != null && child !== '') {
      node.append(child);
    }
  }
  return node;
}

/** Replaces a part of the page if it has changed. It keeps the keyboard's focus, any scrolling, and what is unfolded. */
export function fill(parent, ...children) {
  const next = el('', children);
  const name = node => node.dataset.key ?? node.textContent;
  const unfolded = [...parent.querySelectorAll('details[open] > summary')].map(name);
  next.querySelectorAll('summary').forEach(summary => { summary.parentNode.open ||= unfolded.includes(name(summary)); });
  const old = [...parent.childNodes];
  if (old.length === next.childNodes.length && old.every((node, i) => node.isEqualNode(next.childNodes[i]))) return;
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  const scrolled = [...parent.querySelectorAll('.scroll')].map(box => box.scrollTop);
  parent.replaceChildren(...next.childNodes);
  parent.querySelectorAll('.scroll').forEach((box, i) => { box.scrollTop = scrolled[i] ?? 0; });
  if (focused) [...parent.querySelectorAll('a, button, summary, .scroll')].find(node => name(node) === name(focused))?.focus({preventScroll: true});
}

/** Scrolls its box, but never the page. */
export function reveal(node) {
  const box = node?.closest('.scroll');
  if (box) box.scrollTop = node.offsetTop - box.clientHeight / 2;
}

/** A click's handler that asks first, and puts a refusal in view. */
export const action = (refused, question, run) => async () => {
  fill(refused);
  try {
    if (!question || confirm(question)) await run();
  } catch (error) {
    fill(refused, note('bad', error.message));
    refused.scrollIntoView({block: 'nearest'});
  }
};

export function save(name, text) {
  const url = URL.createObjectURL(new Blob([text]));
  el('a', {href: url, download: name}).click();
  URL.revokeObjectURL(url);
}

const TONES = {
  good: 'committed active rehearsed passed commit applied imported baseline marked',
  bad: 'aborted down diverged stuck failed owing unknown barred',
  wary: 'held trial undoing paused compensating left releasing release cleaning new ahead behind missing urgent interrupted',
  busy: 'preparing prepared trying committing joining sweeping adding',
  staging: 'staging online',
};

export const tone = state => Object.keys(TONES).find(name => TONES[name].split(' ').includes(state.split(' ')[0])) ?? '';
export const badge = state => el(`span.badge.${tone(state)}`, state);
export const note = (kind, ...children) => el(`.note.${kind}`, {role: kind === 'bad' && 'alert'}, children);
export const scroll = (label, ...children) => el('.scroll', {tabindex: 0, role: 'region', 'aria-label': label, 'data-key': label}, children);
export const card = (title, extra, ...children) => el('section', el('.row', el('h2.grow', title), extra), children);
export const count = (amount, noun) => `${amount} ${noun}${amount === 1 ? '' : 's'}`;
export const when = time => time && el('time', {datetime: time, title: time}, new Date(time).toLocaleString());
export const href = (...parts) => '#/' + parts.map(encodeURIComponent).join('/');

export const sagaLink = (fleet, id) => el('a', {href: href('fleets', fleet, 'sagas', id)}, id);
export const command = (fleet, words) => el('code', `lockstep ${words}${fleet === 'default' ? '' : ` --fleet ${fleet}`}`);
export const sentence = words => `${words[0].toUpperCase()}${words.slice(1)}.`;
export const number = value => value.toLocaleString('en');
export const names = list => list.length > 5 ? `${list.slice(0, 5).join(', ')} and ${list.length - 5} more` : list.join(', ');

/** What the server has found, in its own words. */
export const findings = (fleet, list) => list.map(each => el(`.note.${{ok: 'good', warning: 'wary', error: 'bad'}[each.level]}`,
  el('p', el('strong', each.message)), each.next && el('p', each.next), each.saga && el('p', 'Its saga is ', sagaLink(fleet, each.saga), '.')));

/** This page's address, with some of its parameters changed. An empty one is left out. */
export function here(changes) {
  const [path, query] = location.hash.split('?');
  const kept = new URLSearchParams(Object.entries({...Object.fromEntries(new URLSearchParams(query)), ...changes}).filter(([, value]) => value));
  return kept.size ? `${path}?${kept}` : path;
}

/** Puts what the page shows into its address, so that it comes back as it was. */
export const remember = changes => history.replaceState(null, '', here(changes));
export const offsetOf = text => Math.max(0, Number.parseInt(text) || 0);

/** The row under a page of a list. `turn` makes the link or button to an offset. */
export function pager(offset, size, total, turn, [back, forth] = ['Previous', 'Next']) {
  return (total > size || offset > 0) && el('p.row',
    el('span.muted.grow', offset < total && `${offset + 1} to ${Math.min(total, offset + size)} of ${total}`),
    offset > 0 && turn(back, Math.max(0, offset - size)), offset + size < total && turn(forth, offset + size));
}

export function span(millis) {
  if (millis < 1000) return `${millis} ms`;
  if (millis < 120000) return `${(millis / 1000).toFixed(1)} s`;
  return millis < 7200000 ? `${Math.round(millis / 60000)} min` : `${(millis / 3600000).toFixed(1)} h`;
}

/** On a narrow screen each row becomes a block, in which a cell shows its label. */
export function table(heads, rows) {
  return el('table', el('thead', el('tr', heads.map(head => el('th', {scope: 'col'}, head)))),
    el('tbody', rows.map(cells => el('tr', cells.map((cell, i) => el('td', {'data-label': heads[i]}, cell))))));
}
