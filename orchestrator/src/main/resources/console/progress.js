// How far a node is with a long task: a copy, an index build, a backfill or upkeep.
import {el, number, span} from './dom.js';

export function progress(build) {
  const words = [build.tenant && `tenant ${build.tenant}, ${build.tenantNumber} of ${build.tenants}`, build.phase, build.percent != null && `${build.percent}%`,
    build.rows != null && `${number(build.rows)} rows`, build.rowsPerSecond != null && `${number(build.rowsPerSecond)} a second`, build.secondsLeft != null && `${span(build.secondsLeft * 1000)} left`];
  return el('', el('progress', {max: 100, value: build.percent, 'aria-label': build.phase || 'progress'}), words.filter(Boolean).join(', '));
}

/** Of a saga's node that is blocked, or else has the longest to go. */
export function slowest(saga) {
  const left = ({build}) => build.blocker ? Number.MAX_SAFE_INTEGER : build.secondsLeft ?? 0;
  const [node] = saga.nodes.filter(each => each.build).sort((a, b) => left(b) - left(a));
  return node && el('.row', `${node.name}:`, progress(node.build));
}
