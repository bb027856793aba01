// The server's API, and the state of the connection to it.
import {el, fill} from './dom.js';

export class Refusal extends Error {
  constructor(status, error) {
    super(error.message);
    Object.assign(this, {status, line: error.line});
  }
}

export const fleetPath = fleet => `v1/fleets/${encodeURIComponent(fleet)}`;

export async function call(path, {body, signal} = {}) {
  const token = sessionStorage.getItem('token');
  const response = await fetch(path, {
    method: body ? 'POST' : 'GET',
    headers: token ? {Authorization: `Bearer ${token}`} : {},
    body: body && JSON.stringify(body),
    signal,
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

export const pause = millis => new Promise(resume => setTimeout(resume, millis));

export function showLink(up) {
  fill(document.getElementById('link'), up ? el('span.badge.good', 'live') : el('span.badge.bad', 'Disconnected: what is shown may be stale. Trying again…'));
}

/**
 * Draws now, and again whenever the fleet has read an input, until the page is left. `draw` may return a shorter wait.
 * Only a refusal that trying again cannot mend is thrown.
 */
export async function live(fleet, signal, draw) {
  let revision = '';
  let wait = '0';
  while (!signal.aborted) {
    try {
      if (fleet) ({revision} = await call(`${fleetPath(fleet)}/revision?since=${revision}&wait=${wait}`, {signal}));
      wait = await draw() ?? '20s';
      showLink(true);
      await pause(fleet ? 250 : 2000);
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal && error.status < 429) throw error;
      showLink(false);
      wait = '0';
      await pause(1000);
    }
  }
}
