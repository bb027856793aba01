// Chooses the page that the address names.
import {Refusal, showLink} from './api.js';
import {card, el, fill, href, note} from './dom.js';
import {fleetPage, fleetsPage} from './fleet.js';
import {sagaPage} from './saga.js';
import {submitPage} from './submit.js';

const page = document.getElementById('page');
let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const [path, query] = location.hash.slice(2).split('?');
  const context = {page, signal: leaving.signal, query: new URLSearchParams(query)};
  page.replaceChildren(el('p.muted', 'Loading…'));
  try {
    const [, fleet, kind, id] = path.split('/').map(decodeURIComponent);
    document.title = [id, fleet, 'Lockstep'].filter(Boolean).join(' · ');
    fill(document.getElementById('crumbs'), fleet && el('a', {href: href('fleets', fleet)}, fleet), id && el('a', {href: href('fleets', fleet, kind, id)}, id));
    if (!fleet) await fleetsPage(context);
    else if (kind === 'submit') await submitPage(context, fleet);
    else if (id) await sagaPage(context, fleet, id);
    else await fleetPage(context, fleet);
  } catch (error) {
    if (context.signal.aborted) return;
    showLink(true);
    page.replaceChildren(error instanceof Refusal && error.status === 401 ? tokenForm() : note('bad', error.message));
    page.querySelector('input')?.focus();
  }
}

function tokenForm() {
  const token = el('input.grow', {type: 'password', id: 'token', autocomplete: 'off', required: '', pattern: '[ -~]+'});
  const onsubmit = event => {
    event.preventDefault();
    sessionStorage.setItem('token', token.value.trim());
    route();
  };
  return card('This server needs a token', null, sessionStorage.getItem('token') && note('bad', 'That token is wrong.'),
    el('p.muted', 'It is kept in this tab only.'),
    el('form.row', {onsubmit}, el('label', {for: 'token'}, 'Token'), token, el('button.primary', 'Go on')));
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem('theme') ?? '';
document.getElementById('theme').onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  localStorage.setItem('theme', root.dataset.theme = dark ? 'light' : 'dark');
};
addEventListener('hashchange', () => {
  route();
  page.focus({preventScroll: true});
});
route();
