// Turns events into the rows of the diagram.

/** @import { Message, Trace, TraceEvent } from "./trace.js" */

/**
 * @typedef {object} Row
 * @property {TraceEvent} at The event that decides where it stands and how it is drawn.
 * @property {TraceEvent[]} events All that it stands for, `at` among them.
 * @property {TraceEvent} [deviation]
 * @property {boolean} [level] A delivery that is drawn together with its send.
 * @property {TraceEvent} [reply] The send of an answer that is drawn together with its request.
 */

const BOOKKEEPING = new Set(["spawn", "exit", "timeout", "point"]);
const EFFECTS = new Set(["stall", "clock", "crash", "pause"]);
const OUTAGE_EDGES = new Set(["start", "crash", "pause", "resume", "partition", "reconnect"]);

/** @param {TraceEvent} event */
export function isFault(event) {
  if (event.kind === "start") return event.text !== "life 1";
  return OUTAGE_EDGES.has(event.kind) || EFFECTS.has(event.kind) || event.kind === "deviation";
}

/**
 * @param {Trace} trace
 * @returns {Row[]}
 */
export function rowPerEvent({ events }) {
  return events.map((at) => ({ at, events: [at], deviation: at.number ? at : undefined }));
}

/**
 * The messages that one level arrow tells truly: delivered once, with no fault at either end
 * while they were under way.
 * @param {TraceEvent[]} events
 */
function undisturbedMessages(events) {
  /** @type {Set<Message>} */
  const undisturbed = new Set();
  /** @type {Map<string, number>} */
  const lastOutage = new Map();
  for (const event of events) {
    if (OUTAGE_EDGES.has(event.kind)) lastOutage.set(event.node, event.index);
    const { message } = event;
    if (event.kind !== "deliver" || !message || message.deviation || message.ends.length > 1)
      continue;
    const quiet = (/** @type {string} */ node) => (lastOutage.get(node) ?? -1) < message.send.index;
    if (quiet(event.node) && quiet(event.peer)) undisturbed.add(message);
  }
  return undisturbed;
}

/**
 * A delivery with its send, and with the answer too if the receiver did nothing else first.
 * @param {Message} message
 * @param {Set<Message>} undisturbed
 * @returns {Row}
 */
function levelRow({ send, ends: [delivery], reply }, undisturbed) {
  const row = { at: delivery, events: [send, delivery], level: true };
  if (!reply || !undisturbed.has(reply)) return row;
  const before = reply.send.previous;
  if (before !== delivery || reply.send.time !== delivery.time) return row;
  return { ...row, events: [send, delivery, reply.send, ...reply.ends], reply: reply.send };
}

/**
 * A deviation with what it did at once.
 * @param {TraceEvent} deviation
 * @param {TraceEvent[]} events
 * @returns {Row}
 */
function deviationRow(deviation, events) {
  const next = events.at(deviation.index + 1);
  const struck = next?.message?.deviation === deviation;
  const took = next && EFFECTS.has(next.kind) && next.node === deviation.node;
  if (!next || !(struck || took)) return { at: deviation, events: [deviation], deviation };
  const drop = next.message?.ends.find((end) => end.kind === "drop" && end.time === next.time);
  return { at: drop ?? next, events: [deviation, next, ...(drop ? [drop] : [])], deviation };
}

/**
 * Leaves out the tasks' bookkeeping, and gives an undisturbed message or call one row.
 * @param {Trace} trace
 */
export function foldedRows({ events }) {
  const undisturbed = undisturbedMessages(events);
  const shown = new Uint8Array(events.length);
  /** @type {Row[]} */
  const rows = [];
  for (const event of events) {
    if (shown[event.index] || BOOKKEEPING.has(event.kind)) continue;
    if (event.kind === "start" && !isFault(event)) continue;
    const { message } = event;
    const next = events.at(event.index + 1);
    /** @type {Row} */
    let row = { at: event, events: [event] };
    if (event.kind === "deviation") row = deviationRow(event, events);
    else if (message && undisturbed.has(message)) row = levelRow(message, undisturbed);
    else if (message && next?.kind === "drop" && next.message === message) {
      row = { at: next, events: [event, next] };
    }
    for (const each of row.events) shown[each.index] = 1;
    rows.push(row);
  }
  return rows.sort((a, b) => a.at.index - b.at.index);
}

/**
 * The rows that tell of a step. Those in which a task of `node` acts come first: what arrives
 * between two steps carries the number of the first.
 * @param {Row[]} rows
 * @param {number} step
 * @param {string} [node]
 */
export function rowsOfStep(rows, step, node) {
  const rank = (/** @type {Row} */ { events }) =>
    Math.max(
      ...events.map((event) => {
        if (event.step !== step) return 0;
        const concerns = node === (event.kind === "deliver" ? event.peer : event.node);
        return (
          1 +
          (concerns ? 4 : 0) +
          (event.taskId !== 0 ? 1 : 0) +
          (BOOKKEEPING.has(event.kind) ? 0 : 2)
        );
      }),
    );
  return rows
    .filter(({ events }) => events.some((event) => event.step === step))
    .sort((a, b) => rank(b) - rank(a));
}

/**
 * The first row that stands at or after an event, or else their number.
 * @param {Row[]} rows
 * @param {number} index The event's.
 */
export function rowFrom(rows, index) {
  let [low, high] = [0, rows.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (rows[middle].at.index < index) low = middle + 1;
    else high = middle;
  }
  return low;
}
