// Picks the few rows that tell the story of a failure. It knows nothing of the system under test.

/** @import { Explanation } from "./data.js" */
/** @import { Row } from "./rows.js" */
/** @import { Trace, TraceEvent } from "./trace.js" */
import { isFault, rowsOfStep } from "./rows.js";

/** How many rows of each sort are picked, besides all the faults. */
const PICKS = { beforeFailure: 4, beforeFault: 1, afterFault: 2, notices: 3, writes: 4, logs: 4 };
/** Past this many, deviations are shown without their surroundings. */
const MOST_FAULTS_EXPLAINED = 8;

/** @param {Row} row */
const gist = (row) =>
  row.events.map((event) => `${event.node} ${event.label} ${event.text}`).join();

/**
 * The first `count` rows that differ, so that a task that polls takes up one place.
 * @param {Iterable<Row | undefined>} rows
 * @param {number} count
 */
function distinct(rows, count) {
  /** @type {Map<string, Row>} */
  const found = new Map();
  for (const row of rows) {
    if (found.size === count) break;
    if (row && !found.has(gist(row))) found.set(gist(row), row);
  }
  return [...found.values()];
}

/**
 * Back through a task, and from its start through the task that spawned or called it.
 * @param {TraceEvent} event
 */
function* trailTo(event) {
  /** @type {TraceEvent | undefined} */
  let link = event;
  while ((link = link.previous ?? (link.kind === "deliver" ? link.message?.send : undefined))) {
    yield link;
  }
}

/**
 * What the task that a deviation held up did next. For an answer, that is the caller.
 * @param {Row} row
 * @param {TraceEvent[]} events
 */
function* trailFrom({ at }, events) {
  const { taskId } = at.message?.request?.send ?? at.message?.send ?? at;
  for (let i = at.index + 1; taskId !== 0 && i < events.length; i++) {
    if (events[i].taskId === taskId) yield events[i];
  }
}

/**
 * Those of `rows` that share a clue with the failure or touch one of `objects`, those that share
 * the rarest first.
 * @param {Row[]} rows
 * @param {RegExp | undefined} clues
 * @param {Set<number>} objects
 */
function byRelevance(rows, clues, objects) {
  const shared = rows.map(({ at }) => [
    ...new Set(clues && at.text.match(clues)),
    ...(objects.has(at.object) ? [at.object] : []),
  ]);
  /** @type {Map<string | number, number>} */
  const uses = new Map();
  for (const each of shared.flat()) uses.set(each, (uses.get(each) ?? 0) + 1);
  return shared
    .map((list, i) => ({
      row: rows[i],
      score: Math.max(0, ...list.map((each) => 1 / (uses.get(each) ?? 1))),
    }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ row }) => row);
}

/**
 * Deliveries to a node of the sorts of message that are never answered.
 * @param {Row[]} rows
 * @param {string | undefined} node
 */
function noticesTo(rows, node) {
  const answered = new Set(rows.map(({ at }) => at.message?.reply && at.label));
  return rows.filter(
    ({ at }) =>
      at.kind === "deliver" &&
      at.node === node &&
      !at.message?.request &&
      !answered.has(at.label) &&
      // An answer may merely have been cut off by the failure.
      at.step < rows[0].at.step - 1,
  );
}

/**
 * The rows in which the run differs from its clearest twin.
 * @param {Row[]} rows
 * @param {Explanation | undefined} explanation
 */
function explainedRows(rows, explanation) {
  const cause = explanation?.causes[explanation.clearest];
  if (!cause) return [];
  const picked = cause.rows.flatMap(({ here, difference }) => (here && difference > 0 ? here : []));
  return (cause.rows.length > 0 ? picked : cause.differences).flatMap(({ step, node }) =>
    rowsOfStep(rows, step, node).slice(0, 1),
  );
}

/**
 * @param {Trace} trace
 * @param {Row[]} rows Its folded rows.
 * @param {Explanation | undefined} explanation
 */
export function keyRows({ events, failure, clues }, rows, explanation) {
  /** @type {(Row | undefined)[]} */
  const rowOf = new Array(events.length);
  for (const row of rows) for (const event of row.events) rowOf[event.index] = row;
  const picked = new Set(
    rows.filter(({ at, deviation }) => deviation || isFault(at) || at === failure),
  );
  /** @type {(candidates: Iterable<Row | undefined>, count: number) => void} */
  const pick = (candidates, count) => distinct(candidates, count).forEach((row) => picked.add(row));
  /** @param {Iterable<TraceEvent>} trail */
  function* along(trail) {
    for (const event of trail) yield rowOf[event.index];
  }

  const deviations = rows.filter((row) => row.deviation);
  for (const row of deviations.length > MOST_FAULTS_EXPLAINED ? [] : deviations) {
    pick(along(trailTo(row.events[0])), PICKS.beforeFault);
    pick(along(trailFrom(row, events)), PICKS.afterFault);
  }
  if (failure) pick(along(trailTo(failure)), PICKS.beforeFailure);

  const latestFirst = rows.toReversed();
  const objects = new Set([...picked].map((row) => row.at.object).filter(Boolean));
  const tasks = new Set([...picked].flatMap((row) => row.events.map((event) => event.taskId)));
  const writes = latestFirst.filter(({ at }) => at.writes && !at.message?.request);
  pick(byRelevance(writes, clues, objects), PICKS.writes);
  const logs = latestFirst.filter(({ at }) => at.kind === "log" && at.label !== "debug");
  pick(
    logs.filter(
      ({ at }) =>
        at.label !== "info" || tasks.has(at.taskId) || (clues && at.text.search(clues) >= 0),
    ),
    PICKS.logs,
  );
  pick(noticesTo(latestFirst, failure?.node), PICKS.notices);

  for (const row of explainedRows(rows, explanation)) picked.add(row);

  // A message that takes several rows is shown whole.
  for (const { at } of [...picked]) {
    for (const row of along(at.message ? [at.message.send, ...at.message.ends] : [])) {
      if (row) picked.add(row);
    }
  }
  return rows.filter((row) => picked.has(row));
}
