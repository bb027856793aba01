// A saga's inputs, and the state after any of them.
import {call} from './api.js';
import {badge, card, el, fill, note, remember, reveal, scroll, span, table} from './dom.js';

const STEPS = 300;

/** The slider follows the newest input until it is moved. */
export function replayCard(path, chosen, signal) {
  const [position, steps, state] = [el('span.muted.number'), el(''), el('')];
  const slider = el('input', {type: 'range', min: 1, 'aria-label': 'Input', oninput: () => choose(Number(slider.value))});
  let timeline = [];
  let asking = false;

  function choose(n) {
    chosen = n;
    remember({step: n});
    draw();
  }

  async function draw() {
    if (!timeline.length) return;
    const at = slider.value = Math.max(1, Math.min(chosen || timeline.length, timeline.length));
    position.textContent = `input ${at} of ${timeline.length}`;
    const first = Math.max(0, Math.min(at - STEPS / 2, timeline.length - STEPS));
    const shown = timeline.slice(first, first + STEPS);
    const rows = table(['#', 'Time', 'Node', 'Input', 'Decision'], shown.map(step => [step.n,
      el('span.number', `+${span(new Date(step.time) - new Date(timeline[0].time))}`), el('span.number', step.node), step.event, [step.decision, step.why && el('span.muted', ` (${step.why})`)]]));
    shown.forEach((step, i) => Object.assign(rows.tBodies[0].rows[i], {className: step.n === at ? 'current' : step.n > at ? 'later' : '', onclick: () => choose(step.n)}));
    fill(steps, scroll('Inputs', rows));
    reveal(steps.querySelector('.current'));
    if (asking) return;
    asking = true;
    const shownState = await call(`${path}/replay?until=${at}`, {signal}).then(describeState, error => note('bad', `The state cannot be loaded: ${error.message}`));
    fill(state, shownState);
    asking = false;
    if (Number(slider.value) !== at) draw();
  }

  return {
    card: card('Replay', [slider, position], el('.split', steps, state)),
    show(replay) {
      timeline = replay.timeline;
      slider.max = timeline.length;
      draw();
    },
  };
}

function describeState({after, until, state}) {
  if (!after?.saga) return el('p.muted', 'No state here.');
  const {saga, fleet} = after;
  const groups = Map.groupBy(saga.parts, part => part.progress.toLowerCase());
  return scroll('State', el('p.muted', `After input ${until}`), table(['Of', 'State'], [
    ['Saga', badge(state)], ['Fleet version', fleet.version],
    ['Round', saga.round ? `${saga.round.number}, ${saga.roundOpen ? 'open' : 'ended'}` : 'none yet'],
    ...[...groups].map(([progress, parts]) => [badge(progress), parts.length > 8 ? `${parts.length} nodes` : parts.map(part => part.node).join(', ')]),
  ]), el('details', el('summary', 'Whole state'), el('pre', JSON.stringify(after, null, 2))));
}
