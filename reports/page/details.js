// The panel that tells all about one row.

/** @import { RunData, Source } from "./data.js" */
/** @import { Row } from "./rows.js" */
/** @import { TraceEvent } from "./trace.js" */
import { html } from "./dom.js";
import { eventWords, lossWords } from "./drawing.js";
import { indentedPayload, timestamp } from "./words.js";

/** @param {Source} source */
function sourceElement({ line, first, lines }) {
  const width = String(first + lines.length).length;
  return html(
    "pre",
    { class: "source" },
    ...lines.map((text, i) =>
      html(
        first + i === line ? "mark" : "span",
        {},
        `${String(first + i).padStart(width)}  ${text}\n`,
      ),
    ),
  );
}

/**
 * The step at which a debugger should stop for an event, or 0. For a delivery it is the one in which
 * a task takes the message up.
 * @param {TraceEvent} event
 * @param {TraceEvent[]} events
 */
function stepToStopAt(event, events) {
  if (event.kind !== "deliver") return event.taskId !== 0 ? event.step : 0;
  for (let i = event.index + 1; event.nextTaskId !== 0 && events[i]?.time === event.time; i++) {
    if (events[i].taskId === event.nextTaskId && events[i].step > event.step) return events[i].step;
  }
  return event.step + 1;
}

/**
 * Those of an event, and for a failure also those that its message names, such as each waiter's.
 * @param {TraceEvent} event
 * @param {Source[]} sources
 */
function quotations({ kind, place, text }, sources) {
  const named = kind === "failure" ? (text.match(/[^\s(]+:\d+/g) ?? []) : [];
  return [...new Set([place, ...named])].flatMap((each) => {
    const source = sources.find((candidate) => candidate.place === each);
    if (!source && (each !== place || !place)) return [];
    return [
      html("p", {}, html("code", { class: "place" }, each)),
      ...(source ? [sourceElement(source)] : []),
    ];
  });
}

/**
 * How a message went, seen from its send or from one of its ends.
 * @param {TraceEvent} event
 */
function journeyOf(event) {
  const { message } = event;
  if (!message) return [];
  const { send, ends } = message;
  if (event !== send) return [`Sent at ${timestamp(send.time, 6)}, in step ${send.step}`];
  if (ends.length === 0) return ["It has no delivery in this page."];
  return ends.map(
    (end) =>
      `${timestamp(end.time, 6)}: ${end.kind === "drop" ? lossWords(end.label) : "delivered"}`,
  );
}

/**
 * @param {TraceEvent} event
 * @param {RunData} data
 * @param {TraceEvent[]} events
 */
function eventCard(event, data, events) {
  const { node, task } = event;
  const who = [
    node && node !== task && `node ${node}`,
    task && `${data.program ? "in" : "task"} ${task}`,
  ];
  const stop = data.breakCommand ? stepToStopAt(event, events) : 0;
  return html(
    "section",
    {},
    html("h3", {}, eventWords(event)),
    html(
      "p",
      {},
      [timestamp(event.time, 6), `step ${event.step}`, ...who].filter(Boolean).join(", "),
    ),
    journeyOf(event).map((line) => html("p", {}, line)),
    event.messageId !== 0 && html("pre", { class: "payload" }, indentedPayload(event.text)),
    quotations(event, data.sources),
    stop > 0 &&
      html(
        "p",
        {},
        html("code", { class: "command" }, data.breakCommand.replace("\n", String(stop))),
      ),
  );
}

/**
 * A message whose send is in the row has one card.
 * @param {Row} row
 * @param {RunData} data
 * @param {TraceEvent[]} events
 */
export function detailCards(row, data, events) {
  const told = row.events.filter(
    (event) =>
      !event.message || event.message.send === event || !row.events.includes(event.message.send),
  );
  return told.map((event) => eventCard(event, data, events));
}
