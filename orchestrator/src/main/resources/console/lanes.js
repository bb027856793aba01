// A swimlane for each node, under the rounds and their verdicts.
import {card, el, scroll, span} from './dom.js';

const DENSE = 16;
const KINDS = [
  ['staging', 'staging', ['staging']],
  ['busy', 'in its transaction', ['preparing']],
  ['wary', 'voted or releasing', ['prepared', 'releasing']],
  ['good', 'committing', ['committing']],
  ['bad', 're-run fails', ['stuck']],
  ['idle', 'cleaning up', ['cleaning', 'sweeping']],
];

export function lanes(saga, replay) {
  if (!replay.lanes?.length) return null;
  const start = replay.lanes[0].spans[0].from;
  const end = saga.endedAt ? new Date(saga.endedAt).getTime() : Math.max(Date.now(), new Date(replay.timeline.at(-1).time));
  const bar = (kind, from, to, title, text) => {
    const node = el(`.span.${kind}`, {title: `${title}: ${span(to - from)}`}, text);
    node.style.left = `${100 * (from - start) / Math.max(1, end - start)}%`;
    node.style.width = `${100 * (to - from) / Math.max(1, end - start)}%`;
    return node;
  };
  const culprit = (saga.lastFailure ?? saga.error)?.node;
  const rows = replay.lanes.toSorted((a, b) => (b.node === culprit) - (a.node === culprit)).map(lane => {
    const spans = lane.spans.map((each, i) => ({...each, to: i === lane.spans.length - 1 && !saga.endedAt ? end : each.to}));
    return [el('.name', {title: lane.node}, lane.node === culprit ? el('strong', lane.node) : lane.node),
      el('.track', {role: 'img', 'aria-label': spans.map(each => `${each.state} ${span(each.to - each.from)}`).join(', ')}, spans.map(each => {
        const kind = KINDS.find(([, , states]) => states.includes(each.state));
        return kind && bar(kind[0], each.from, each.to, each.state);
      })),
      el('.number.muted', `≤ ${span(lane.lockedMillis)} under lock${saga.endedAt ? '' : ' so far'}`)];
  });
  const rounds = replay.rounds.map(round => {
    const text = `round ${round.number}: ${round.verdict ?? 'open'}`;
    return bar({commit: 'good', release: saga.wave || saga.dryRun ? 'busy' : 'bad'}[round.verdict] ?? 'busy', round.from, round.to ?? end, text, text);
  });
  return card('Timeline', KINDS.filter(([, , states]) => replay.lanes.some(lane => lane.spans.some(each => states.includes(each.state)))).map(([kind, label]) => el(`span.key.${kind}`, label)),
    scroll('Swimlanes', el(`.lanes.${replay.lanes.length > DENSE ? 'dense' : ''}`, el(''), el('.track.rounds', rounds), el('.muted.number', `${span(saga.steps ? end - start : saga.millis ?? end - start)} in all`), rows)));
}
