// The page for submitting a script. It can be submitted only as it was last planned.
import {call, fleetPath, isFinal} from './api.js';
import {badge, el, fill, href, note, sagaLink, tone} from './dom.js';
import {draftFrom, keepDraft, ownDraft, resuming} from './drafts.js';
import {submitFields} from './form.js';
import {live} from './live.js';
import {planCard} from './plan.js';
import {may} from './session.js';

const MASK = /password[^;]*\*\*\*|:\*\*\*@/i;

const randomId = () => [...crypto.getRandomValues(new Uint8Array(8))].map(byte => byte.toString(16).padStart(2, '0')).join('');

export async function submitPage({page, signal, query}, fleet) {
  const fields = submitFields();
  const [source, plan, refused] = [el(''), el(''), el('')];
  const start = await (query.has('from') ? draftFrom(fleet, query.get('from'), query.has('apply'), signal) : ownDraft(fleet, signal));
  let {draft} = start;
  const keep = changes => keepDraft(fleet, draft = {...draft, ...changes});
  const attempt = run => async event => {
    event?.preventDefault();
    fill(refused);
    try {
      await run();
    } catch (error) {
      const text = error.line && fields.pointAt(error.line);
      fill(refused, note('bad', el('p', error.line && el('strong', `Line ${error.line}: `), error.message), text && el('pre', text.slice(0, 200))));
      refused.scrollIntoView({block: 'start'});
    }
  };

  /** Finds out what has become of a submit that got no answer. Returns whether the server has it. */
  async function recall() {
    if (!draft.unanswered) return false;
    const found = await ownDraft(fleet, signal);
    if (found.saga) {
      // Steps that have committed must not run again, whatever has been typed since.
      const body = {...draft.body, ...resuming(found.saga)};
      keep({body, spareId: found.draft.spareId, unanswered: false});
      fields.write(body);
      fill(source, origin(fleet, {draft, saga: found.saga}));
    }
    return Boolean(found.saga);
  }

  async function send(button) {
    const spareId = draft.spareId ?? randomId();
    const id = draft.body.id ?? spareId;
    const label = button.textContent;
    const {sentSql} = draft;
    keep({spareId, sentAs: id, sentSql: draft.body.sql, accepted: false, edited: false});
    [form.inert, plan.inert, button.textContent] = [true, true, 'Sending…'];
    try {
      const saga = await call(`${fleetPath(fleet)}/sagas`, {body: {...draft.body, id}});
      const repeated = saga.repeated ? `?${new URLSearchParams({repeated: saga.ignored?.join(', ') ?? ''})}` : '';
      if (signal.aborted) return;
      keep({accepted: true, unanswered: false});
      location.hash = href('fleets', fleet, 'sagas', id) + repeated;
    } catch (error) {
      [form.inert, plan.inert, button.textContent] = [false, false, label];
      if (signal.aborted) return;
      if (!isFinal(error)) {
        keep({unanswered: true});
        throw error;
      }
      keep({edited: true, sentSql});
      if (error.status !== 409 || draft.body.id || !await recall()) throw error;
      throw new Error('The script that you sent before this one has been accepted after all. Look at its saga, above, before you submit this one too.');
    }
  }

  const showPlan = attempt(async () => {
    keep({body: fields.read()});
    await recall();
    const {body} = draft;
    if (draft.masked && MASK.test(`${body.sql};${body.undo}`)) throw new Error('The script still has *** where a password was masked. Put the password back, best as a secret.');
    const report = await call(`${fleetPath(fleet)}/preview`, {body: {sql: '', ...body}});
    if (body !== draft.body) return;
    const button = el('button.primary', {onclick: attempt(() => send(button))}, `${body.dryRun ? 'Rehearse on' : 'Submit to'} ${fleet}`);
    fill(plan);
    fill(plan, planCard(fleet, body, report, fields.pointAt, button));
    plan.firstChild.scrollIntoView({block: 'nearest'});
  });
  const oninput = () => {
    fill(plan);
    keep({body: fields.read(), edited: true});
  };
  const form = el('form', {onsubmit: showPlan, oninput}, fields.nodes, el('p', el('button', 'Show the plan')));
  fields.write(draft.body);
  if (start.copied) keep();
  // Coming back must show what has been typed since.
  history.replaceState(null, '', href('fleets', fleet, 'submit'));
  let drawn = false;
  return live(fleet, signal, async () => {
    const members = await call(`${fleetPath(fleet)}/nodes`, {signal});
    fields.offerTenants(members.tenants != null);
    if (drawn) return;
    drawn = true;
    page.replaceChildren(el('h1', 'Submit a script'),
      ...may('submit', fleet) ? [source, refused, el('section', form), plan] : [note('', 'Submitting needs the permission submit.')]);
    fill(source, origin(fleet, start));
    if (start.copied && query.has('apply')) showPlan();
    else if (start.copied && start.saga.error?.line) fields.pointAt(start.saga.error.line);
  });
}

function origin(fleet, {draft, saga, copied, droppedAfter}) {
  if (!saga) return '';
  return note(tone(saga.state), copied ? 'The script and its options are those of ' : 'This tab has last sent a script as ', sagaLink(fleet, saga.id), ' ', badge(saga.state),
    copied && saga.error && el('p', saga.error.line && el('strong', `Line ${saga.error.line}: `), saga.error.message),
    droppedAfter && el('p', 'It was to run only after ', sagaLink(fleet, droppedAfter), ', which has not committed. This copy has no such condition, so check that it can do without that saga.'),
    draft.body.resume && el('p', 'The steps that have committed are skipped, so leave them as they are.'));
}
