// A run's events, and the links between them.

/** @import { RunData } from "./data.js" */
import { cluesIn } from "./clues.js";

/**
 * As detsim.proto.Event, with `kind` in lower case.
 * @typedef {object} TraceEvent
 * @property {number} index
 * @property {string} kind
 * @property {string} node
 * @property {string} task
 * @property {string} peer
 * @property {string} label
 * @property {string} text
 * @property {string} place
 * @property {number} step
 * @property {number} time
 * @property {number} taskId
 * @property {number} nextTaskId
 * @property {number} messageId
 * @property {number} object
 * @property {boolean} writes
 * @property {boolean} isReply Of a send.
 * @property {number} leftOut How many of all the events before it are not in the page.
 * @property {number} number A deviation's place in the finding's list, from 1. Otherwise 0.
 * @property {Message | undefined} message
 * @property {TraceEvent | undefined} previous In its task; for the first, what began the task.
 */

/**
 * @typedef {object} Message
 * @property {TraceEvent} send
 * @property {TraceEvent[]} ends Its deliveries, or its drop.
 * @property {TraceEvent} [deviation] The one that befell it as it was sent.
 * @property {Message} [request] The message that this one answers.
 * @property {Message} [reply]
 */

/**
 * A time for which some nodes were down, paused or partitioned.
 * @typedef {{kind: string, nodes: string[], first: number, last: number}} Outage
 */

/**
 * @typedef {object} Trace
 * @property {TraceEvent[]} events
 * @property {string[]} nodes In the order of their first events.
 * @property {boolean} sharesMemory The nodes are in truth the threads of one program.
 * @property {Outage[]} outages
 * @property {TraceEvent} [failure]
 * @property {RegExp} [clues] Those of the failure's message.
 */

const MESSAGE_DEVIATIONS = new Set([
  "drop",
  "delay",
  "duplicate",
  "partition",
  "one-way-partition",
]);

/**
 * @param {RunData} data
 * @returns {TraceEvent[]}
 */
function decodeEvents({ events, words }) {
  let leftOut = 0;
  return events.map((cells, index) => {
    const [kind, node, task, peer, label, text, place] = cells.slice(0, 7).map((i) => words[i]);
    const [step, time, taskId, nextTaskId, messageId, object, writes, isReply, gap] =
      cells.slice(7);
    leftOut += gap;
    return {
      index,
      kind,
      node,
      task,
      peer,
      label,
      text,
      place,
      step,
      time,
      taskId,
      nextTaskId,
      messageId,
      object,
      leftOut,
      writes: writes === 1,
      isReply: isReply === 1,
      number: 0,
      message: undefined,
      previous: undefined,
    };
  });
}

/**
 * The list may hold deviations that never took effect, and stops after the first few.
 * @param {TraceEvent[]} events
 * @param {RunData} data
 */
function numberDeviations(events, { sweep }) {
  const listed = sweep.findings.at(0)?.deviations ?? [];
  const taken = new Set();
  let others = listed.length;
  for (const event of events.filter(({ kind }) => kind === "deviation")) {
    const position = listed.findIndex(
      ({ time, text }, i) => !taken.has(i) && time === event.time && text === event.text,
    );
    taken.add(position);
    event.number = position >= 0 ? position + 1 : ++others;
  }
}

/** @param {TraceEvent[]} events */
function linkTasks(events) {
  /** @type {Map<number, TraceEvent>} */
  const latest = new Map();
  for (const event of events) {
    for (const task of [event.taskId, event.kind === "deliver" ? event.nextTaskId : 0]) {
      if (task === 0) continue;
      event.previous = latest.get(task);
      latest.set(task, event);
    }
    if (event.kind === "spawn") latest.set(event.nextTaskId, event);
  }
}

/**
 * A reply answers a delivery if the task that was given it sends the same label back.
 * @param {TraceEvent[]} events
 */
function linkMessages(events) {
  /** @type {Map<number, Message>} */
  const messages = new Map();
  /** @type {Map<string, Message>} */
  const unanswered = new Map();
  for (const event of events) {
    if (event.kind === "send") {
      const message = (event.message = /** @type {Message} */ ({ send: event, ends: [] }));
      messages.set(event.messageId, message);
      const before = events[event.index - 1];
      if (
        before?.kind === "deviation" &&
        MESSAGE_DEVIATIONS.has(before.label) &&
        before.leftOut === event.leftOut
      ) {
        message.deviation = before;
      }
      const call = `${event.taskId} ${event.peer} ${event.label}`;
      message.request = event.isReply ? unanswered.get(call) : undefined;
      if (message.request) message.request.reply ??= message;
      unanswered.delete(call);
    } else if (event.messageId !== 0) {
      const message = (event.message = messages.get(event.messageId));
      message?.ends.push(event);
      if (message && !message.request && event.nextTaskId !== 0) {
        unanswered.set(`${event.nextTaskId} ${event.peer} ${event.label}`, message);
      }
    }
  }
}

/** @param {TraceEvent[]} events */
function findOutages(events) {
  /** @type {Outage[]} */
  const outages = [];
  /** @type {Map<string, Outage[]>} */
  const open = new Map();
  for (const { kind, node, text, index } of events) {
    const key = node === "" ? `sides ${text}` : `node ${node}`;
    if (kind === "start" || kind === "resume" || kind === "reconnect" || kind === "crash") {
      const ended = open.get(key)?.shift();
      if (ended) ended.last = index;
    }
    if (kind === "crash" || kind === "pause" || kind === "partition") {
      const nodes = node === "" ? text.split(/, | \| | -\/-> /) : [node];
      const outage = { kind, nodes, first: index, last: events.length };
      outages.push(outage);
      open.set(key, [...(open.get(key) ?? []), outage]);
    }
  }
  return outages;
}

/**
 * @param {RunData} data
 * @returns {Trace}
 */
export function readTrace(data) {
  const events = decodeEvents(data);
  numberDeviations(events, data);
  // A program that sends no messages has a lane for each thread.
  const sharesMemory = data.program && events.every(({ messageId }) => messageId === 0);
  if (sharesMemory) for (const event of events) event.node = event.task;
  linkTasks(events);
  linkMessages(events);
  const nodes = new Set(events.map((event) => event.node));
  for (const event of events) nodes.add(event.peer);
  nodes.delete("");
  const failure = events.findLast((event) => event.kind === "failure");
  return {
    events,
    nodes: [...nodes],
    sharesMemory,
    outages: findOutages(events),
    failure,
    clues: failure && cluesIn(failure.text),
  };
}
