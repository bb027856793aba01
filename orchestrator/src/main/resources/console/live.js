// Keeps a page current, and says when it is not.
// A browser has six connections to a server for all its tabs, so no request here waits for a change.
import {call, fleetPath, isFinal} from './api.js';
import {el, fill, when} from './dom.js';

const EVERY = 700;
const EVERY_IN_BACKGROUND = 10000;
const PATIENCE = 4000;

let heardAt;

export function showLink(trouble) {
  if (!trouble) heardAt = new Date().toISOString();
  fill(document.getElementById('link'), el(`span.badge.${trouble ? 'bad' : 'good'}`, trouble ? 'cut off' : 'live'));
  fill(document.getElementById('stale'), trouble && el('p', el('strong', 'Cut off. '), trouble.message.replace(/\.?$/, '. '),
    heardAt && ['This page shows ', when(heardAt), '. '], 'It keeps trying.'));
}

export class NotFound extends Error {}

/** Ends early when the tab is shown again. */
function rest() {
  return new Promise(resume => {
    const wake = () => {
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', wake);
      resume();
    };
    const timer = setTimeout(wake, document.hidden ? EVERY_IN_BACKGROUND : EVERY);
    document.addEventListener('visibilitychange', wake);
  });
}

/**
 * Draws now, and again whenever the fleet has read an input, until the page is left. `draw` may return the milliseconds
 * after which it is due in any case. Only a refusal that trying again cannot mend is thrown.
 */
export async function live(fleet, signal, draw) {
  let drawn;
  let dueAt = 0;
  let drawing = null;
  let failure = null;
  while (!signal.aborted) {
    try {
      const {revision, exists} = await call(fleet ? `${fleetPath(fleet)}/revision` : 'v1/user', {signal: AbortSignal.timeout(PATIENCE)});
      if (signal.aborted) return;
      if (exists === false) throw new NotFound(`This server has no fleet named ${fleet}.`);
      // A slow drawing must not delay the next look at the connection.
      if (!drawing && (revision !== drawn || Date.now() >= dueAt)) {
        drawing = draw(revision).then(after => {
          [drawn, dueAt, failure] = [revision, Date.now() + (after ?? 10000), null];
        }, error => {
          [dueAt, failure] = [0, error];
        }).finally(() => { drawing = null; });
      }
      await Promise.race([drawing, rest()]);
      if (failure) throw failure;
      if (!signal.aborted) showLink(null);
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof NotFound || isFinal(error)) throw error;
      showLink(error);
      dueAt = 0;
    }
    await rest();
  }
}
