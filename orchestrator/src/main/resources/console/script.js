// A saga's script, with its hazards and the lines that have failed.
import {card, count, el, fill, note, pager, reveal, save, scroll, sentence} from './dom.js';

const PAGE = 5000;
const HAZARDS_UNFOLDED = 5;

export const linesOf = sql => sql.replace(/(\r\n|\r|\n)$/, '').split(/\r\n|\r|\n/);

/** In a group an error's line is its file's. */
const lineInScript = (error, files) => error?.line && error.line + (error.file ? files.find(file => file.name === error.file).line - 1 : 0);

/** `jump` goes to a line. */
export function hazardList(hazards, total, jump) {
  const notes = hazards.map(hazard => el('.note.wary',
    el('p', el('strong', `${hazard.type}${hazard.allowed ? ' (allowed)' : ''}, `, el('button.link', {type: 'button', onclick: () => jump(hazard.line)}, `line ${hazard.line}`), ': '), hazard.message),
    el('p', el('span.muted', 'Safer: '), hazard.safer, hazard.online && ' The option online removes this hazard.')));
  return [notes.slice(0, HAZARDS_UNFOLDED), notes.length > HAZARDS_UNFOLDED &&
    el('details', el('summary', `${count(total - HAZARDS_UNFOLDED, 'more hazard')}: ${[...new Set(hazards.slice(HAZARDS_UNFOLDED).map(hazard => hazard.type))].join(', ')}`),
      notes.slice(HAZARDS_UNFOLDED), total > notes.length && el('p.muted', `The first ${notes.length} are listed; lockstep plan lists all.`))];
}

export function scriptCards(id) {
  const cards = el('');
  let shown;
  let main;
  return {
    cards,
    jump: line => main?.jump(line),
    /** An approval covers every step, so until then every step's page shows the whole script. */
    show(saga, submitted, awaitsApproval) {
      const files = saga.history?.group ?? [];
      const lines = errors => errors.map(error => lineInScript(error, files)).filter(Boolean);
      const failing = lines([saga.error, ...saga.failed?.map(fault => fault.error) ?? [], ...saga.error ? saga.nodes.map(node => node.error) : []]);
      const waiting = lines([saga.lastFailure]);
      // Thousands of lines are too many to compare at each update.
      const key = JSON.stringify([[...new Set(failing)], waiting, saga.steps?.map(step => step.state), awaitsApproval]);
      if (key === shown) return;
      shown = key;
      if (!submitted) {
        fill(cards, card('Script', null, el('p.muted', 'This saga ran without this server. Its script is kept in the nodes’ ledgers, if anywhere, and is not shown here.')));
        return;
      }
      const words = name => name.replace(/[A-Z]/g, letter => ` ${letter.toLowerCase()}`);
      const options = Object.entries(submitted.options).map(([name, value]) => value === true ? words(name) : `${words(name)} ${value}`);
      main = listing('Script', `${id}.sql`, submitted, {failing, waiting, files, steps: saga.steps, only: saga.partOf && submitted.step, whole: awaitsApproval});
      const undo = submitted.undo && listing('Undo script', `${id}.undo.sql`, submitted.undo, {failing: []});
      main.intro.append(el('p.muted', options.length ? `Options: ${options.join(', ')}.` : 'Default options.'));
      if (submitted.undoWarning && !saga.endedAt) undo.intro.append(note('wary', sentence(submitted.undoWarning)));
      cards.replaceChildren(main.card, undo?.card ?? '');
      main.turnTo(failing[0] ?? waiting[0]);
      undo?.turnTo();
    },
  };
}

/** With `only`, it begins with the lines of that step alone. */
function listing(title, file, script, {failing, waiting = [], files = [], steps, only, whole}) {
  const text = linesOf(script.sql);
  const inStep = (step, line) => script.steps[step - 1].lines.some(([first, last]) => first <= line && line <= last);
  const marks = Map.groupBy([...script.treatments.map(each => [each.line, each.treatment]), ...script.hazards.map(each => [each.line, each.type]),
    ...steps?.length === script.steps.length ? script.steps.map((step, i) => [step.lines.at(-1)?.[1], `ends step ${i + 1}: ${steps[i].state}`]) : [],
    ...files.map(file => [file.line, `begins ${file.name}`]), ...waiting.map(line => [line, 'held up']), ...failing.map(line => [line, 'failed'])], ([line]) => line);
  const hazardous = new Set([...script.hazards.map(hazard => hazard.line), ...waiting]);
  const [intro, hazards, body] = [el(''), el(''), el('')];
  let step = whole ? null : only;
  if (script.mayHideCodeAt) {
    intro.append(note('bad', el('strong', `From line ${script.mayHideCodeAt} on, the mask may hide more than a password. `), 'Ask the sender for the script before you rely on this copy.'));
  }

  function turnTo(line, offset) {
    if (line && step && !inStep(step, line)) step = null;
    const numbers = text.map((_, i) => i + 1).filter(number => !step || inStep(step, number));
    const first = offset ?? Math.floor(Math.max(0, numbers.indexOf(line)) / PAGE) * PAGE;
    const own = script.hazards.filter(hazard => !step || inStep(step, hazard.line));
    fill(hazards, hazardList(own, step ? own.length : script.hazardCount, jump));
    const switcher = only && el('button.link', {'data-key': 'step', onclick: () => { step = step ? null : only; turnTo(); }}, step ? 'Show the whole script' : 'Show only this step');
    fill(body, only && el('p', step ? `These are the lines of step ${only} of ${script.steps.length}. ` : `This saga is only step ${only} of ${script.steps.length}. `, switcher),
      el('p', pager(first, PAGE, numbers.length, (label, to) => el('button', {'data-offset': to, onclick: () => turnTo(null, to)}, label), ['Earlier lines', 'Later lines'])),
      scroll(title, el('.script', numbers.slice(first, first + PAGE).map(number =>
        el(failing.includes(number) ? '.failing' : hazardous.has(number) ? '.hazard' : '',
          {'data-line': number, 'data-mark': marks.has(number) && [...new Set(marks.get(number).map(([, mark]) => mark))].join(', ')}, el('span', text[number - 1]))))));
    body.querySelector('.scroll').scrollTop = 0;
    reveal(body.querySelector(`[data-line="${line}"]`));
  }

  function jump(line) {
    turnTo(line);
    body.querySelector('.scroll').focus();
    body.querySelector(`[data-line="${line}"]`)?.scrollIntoView({block: 'nearest'});
  }

  return {
    intro,
    turnTo,
    jump,
    card: card(title, [el('span.muted', count(text.length, 'line'), script.masked && ', with passwords masked'), el('button', {'data-key': title, onclick: () => save(file, script.sql)}, 'Download')], intro, hazards, body),
  };
}
