// The page for submitting a script. It can be submitted only as it was last planned.
import {call, fleetPath, isFinal} from './api.js';
import {badge, card, count, el, fill, href, names, note, sagaLink, scroll, table, tone} from './dom.js';
import {draftFrom, keepDraft, ownDraft} from './drafts.js';
import {submitFields} from './form.js';
import {live} from './live.js';
import {hazardList} from './script.js';
import {may} from './session.js';

const STATEMENTS = 200;
const MASK = /password[^;]*\*\*\*|:\*\*\*@/i;

const randomId = () => [...crypto.getRandomValues(new Uint8Array(8))].map(byte => byte.toString(16).padStart(2, '0')).join('');

export async function submitPage({page, signal, query}, fleet) {
  const fields = submitFields();
  const [plan, refused] = [el(''), el('')];
  const start = await (query.has('from') ? draftFrom(fleet, query.get('from'), query.has('apply'), signal) : ownDraft(fleet, signal));
  let {draft} = start;
  let secondApprover;
  const keep = changes => keepDraft(fleet, draft = {...draft, ...changes});
  const attempt = run => async event => {
    event?.preventDefault();
    fill(refused);
    try {
      await run();
    } catch (error) {
      const source = error.line && fields.pointAt(error.line);
      fill(refused, note('bad', el('p', error.line && el('strong', `Line ${error.line}: `), error.message), source && el('pre', source.slice(0, 200))));
      refused.scrollIntoView({block: 'start'});
    }
  };

  async function send(button) {
    const spareId = draft.spareId ?? randomId();
    const id = draft.body.id ?? spareId;
    const label = button.textContent;
    keep({spareId, sentAs: id, sentSql: draft.body.sql, accepted: false, edited: false});
    [form.inert, plan.inert, button.textContent] = [true, true, 'Sending…'];
    try {
      const saga = await call(`${fleetPath(fleet)}/sagas`, {body: {...draft.body, id}});
      const repeated = saga.repeated ? `?${new URLSearchParams({repeated: saga.ignored?.join(', ') ?? ''})}` : '';
      if (signal.aborted) return;
      keep({accepted: true});
      location.hash = href('fleets', fleet, 'sagas', id) + repeated;
    } catch (error) {
      if (isFinal(error) && !signal.aborted) keep({edited: true});
      [form.inert, plan.inert, button.textContent] = [false, false, label];
      throw error;
    }
  }

  const showPlan = attempt(async () => {
    keep({body: fields.read()});
    const {body} = draft;
    if (draft.masked && MASK.test(`${body.sql};${body.undo}`)) throw new Error('The script still has *** where a password was masked. Put the password back, best as a secret.');
    const report = await call('v1/plan', {body: {sql: body.sql ?? '', steps: body.steps, online: body.online}});
    if (body !== draft.body) return;
    const button = el('button.primary', {onclick: attempt(() => send(button))}, `${body.dryRun ? 'Rehearse on' : 'Submit to'} ${fleet}`);
    fill(plan);
    fill(plan, planCard(report, `${waits(body, secondApprover)}${outcome(report, body)}`, fields.pointAt, button));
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
    ({secondApprover} = members);
    fields.offerTenants(members.tenants != null);
    if (drawn) return;
    drawn = true;
    page.replaceChildren(el('h1', 'Submit a script'),
      ...may('submit', fleet) ? [origin(fleet, start), refused, el('section', form), plan] : [note('', 'Submitting needs the permission submit.')]);
    if (start.copied && query.has('apply')) showPlan();
  });
}

function origin(fleet, {draft, saga, copied}) {
  if (!saga) return '';
  return note(tone(saga.state), copied ? 'The script and its options are those of ' : 'This tab has last sent a script as ', sagaLink(fleet, saga.id), ' ', badge(saga.state),
    draft.body.resume && el('p', 'The steps that have committed are skipped, so leave them as they are.'));
}

function waits(body, secondApprover) {
  const approval = secondApprover && !body.dryRun ? 'It waits until another user approves it. ' : body.hold ? 'It is staged, and waits for an approval. ' : '';
  return (body.at ? `It enters the queue at ${body.at}. ` : '') + approval;
}

function outcome(report, body) {
  if (body.dryRun) return 'It runs on every member, and is rolled back.';
  if (body.canary || body.canaryTenants) return `It commits on ${names(body.canary ?? body.canaryTenants)} first, and waits for an approval.`;
  if (body.leaveOutFailed) return `It commits even if it fails in up to ${count(body.leaveOutFailed, 'target')}, which are then behind.`;
  if (body.tenantBatch) return 'It is rehearsed in every tenant, and then commits batch by batch, which is not atomic.';
  if (report.statements.some(each => each.treatment === 'autocommit')) return 'It has an autocommit step, which is not atomic.';
  if (report.statements.some(each => each.treatment === 'backfill')) return 'It has a backfill, which is not atomic.';
  return `${report.steps > 1 ? `Each of ${report.steps} steps` : 'It'} is applied on every member or on none.`;
}

function planCard(report, effect, jump, button) {
  return card('Plan', null,
    scroll('Plan', table(['Step', 'Line', 'Treatment', 'Statement'], report.statements.slice(0, STATEMENTS).map(each => [each.step, each.line,
      [each.treatment, each.stages.length > 0 && el('.muted', `stages ${each.stages.join(', ')}`)], el('code', each.sql.slice(0, 200))]))),
    report.statements.length > STATEMENTS && el('p.muted', `And ${count(report.statements.length - STATEMENTS, 'more statement')}.`),
    hazardList(report.hazards.slice(0, 1000), report.hazards.length, jump),
    report.warnings.map(warning => note('wary', warning)),
    el('p.row', el('span.muted.grow', `${count(report.hazards.length, 'hazard')} found in the text. ${effect}`), button));
}
