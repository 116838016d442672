// Picks the few rows that tell the story of a failure. It knows nothing of the system under test.

/** @import { Row } from "./rows.js" */
/** @import { Trace, TraceEvent } from "./trace.js" */
import { isFault } from "./rows.js";

/** How many rows of each sort are picked, besides all the faults. */
const PICKS = { beforeFailure: 4, beforeFault: 1, afterFault: 2, notices: 3, writes: 6, logs: 5 };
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
 * @param {Trace} trace
 * @param {Row[]} rows Its folded rows.
 */
export function keyRows({ events, failure }, rows) {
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
  pick(
    latestFirst.filter(({ at }) => at.writes && objects.has(at.object)),
    PICKS.writes,
  );
  pick(
    latestFirst.filter(({ at }) => at.kind === "log" && at.label !== "debug"),
    PICKS.logs,
  );
  const isNotice = (/** @type {Row} */ { at }) =>
    at.kind === "deliver" &&
    at.node === failure?.node &&
    !at.message?.request &&
    !at.message?.reply;
  pick(latestFirst.filter(isNotice), PICKS.notices);

  // A message that takes several rows is shown whole.
  for (const { at } of [...picked]) {
    if (at.message) pick(along([at.message.send, ...at.message.ends]), Infinity);
  }
  return rows.filter((row) => picked.has(row));
}
