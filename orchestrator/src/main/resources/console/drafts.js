// What was typed into a fleet's form. It is kept in this tab. A draft has these fields:
//   body       the request's fields
//   masked     its script came from the server, with passwords masked
//   sentAs     the id under which it was last sent, whether or not an answer came
//   sentSql    the script as it was sent then
//   accepted   the server has answered that it has that saga
//   unanswered no answer has come, and it is not known since whether the server has that saga
//   edited     it has changed since then
//   spareId    the id for a body that has none. It stays until an answer has come, so that no retry runs a script twice.
import {call, sagaPath} from './api.js';

const inMemory = new Map();
const key = fleet => `draft ${fleet}`;

const loadDraft = fleet => inMemory.get(fleet) ?? JSON.parse(sessionStorage.getItem(key(fleet))) ?? {body: {}};

/** A browser may write a tab's storage to disk, so a script that may hold a password does not outlast a reload. */
export function keepDraft(fleet, draft) {
  inMemory.set(fleet, draft);
  const text = JSON.stringify(draft);
  sessionStorage.removeItem(key(fleet));
  if (text.length < 2e6 && !/password|:\/\//i.test(text)) sessionStorage.setItem(key(fleet), text);
}

const find = (fleet, id, signal) => call(sagaPath(fleet, id), {signal}).catch(error => {
  if (![400, 404].includes(error.status)) throw error;
});

export const resuming = saga => saga.steps?.some(step => step.state === 'committed') && saga.state === 'aborted' ? {resume: saga.id} : {};

/** Gives the `draft` to show, and the `saga` that it was last sent as. A script that has run, or may yet, is not offered again. */
export async function ownDraft(fleet, signal) {
  const draft = loadDraft(fleet);
  const saga = draft.sentAs && await find(fleet, draft.sentAs, signal);
  if (!saga) return {draft};
  if (!['aborted', 'rehearsed'].includes(saga.state)) {
    // Without an answer that saga may be another script's, so the draft stays. Under the same id it cannot run twice.
    return {draft: draft.accepted && !draft.edited ? {body: {}} : {...draft, spareId: draft.body.sql === draft.sentSql ? draft.spareId : null}, saga};
  }
  return {draft: {...draft, spareId: null, body: draft.edited && draft.accepted ? draft.body : {...draft.body, ...resuming(saga)}}, saga};
}

/** The same for another saga's script. The server masks passwords, so this tab's own copy is better if it has one. */
export async function draftFrom(fleet, id, apply, signal) {
  const kept = loadDraft(fleet);
  if (kept.edited && kept.body.sql && !confirm('The form has a script that you have not sent. Replace it?')) return ownDraft(fleet, signal);
  const [saga, script] = await Promise.all(['', '/script'].map(part => call(sagaPath(fleet, id) + part, {signal})));
  const own = kept.sentAs === id && !kept.edited ? kept : null;
  const {at, after, ...options} = script.options;
  const before = after && await find(fleet, after, signal);
  const droppedAfter = after && (!before || ['aborted', 'compensating', 'rehearsed'].includes(before.state)) && after;
  const body = {
    ...options, ...resuming(saga),
    after: droppedAfter ? null : after,
    at: new Date(at) > new Date() ? at : null,
    sql: own?.body.sql ?? script.sql,
    undo: own?.body.undo ?? script.undo?.sql,
    dryRun: options.dryRun && !apply,
  };
  return {draft: {body, sentAs: id, masked: own ? own.masked : script.masked || script.undo?.masked}, saga, copied: true, droppedAfter};
}
