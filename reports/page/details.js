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
 * A send tells of its message's end too.
 * @param {TraceEvent} event
 * @param {RunData} data
 */
function eventCard(event, data) {
  const isSend = event.kind === "send";
  const source = data.sources.find(({ place }) => place === event.place);
  const ends = isSend ? (event.message?.ends ?? []) : [];
  const who = [event.node && `node ${event.node}`, event.task && `task ${event.task}`];
  return html(
    "section",
    {},
    html("h3", {}, eventWords(event)),
    html(
      "p",
      {},
      [timestamp(event.time, 6), `step ${event.step}`, ...who].filter(Boolean).join(", "),
    ),
    ...ends.map((end) =>
      html(
        "p",
        {},
        `${timestamp(end.time, 6)}: ${end.kind === "drop" ? lossWords(end.label) : "delivered"}`,
      ),
    ),
    isSend && ends.length === 0 && html("p", {}, "It has no delivery in this page."),
    event.messageId !== 0 && html("pre", { class: "payload" }, indentedPayload(event.text)),
    event.place && html("p", {}, html("code", { class: "place" }, event.place)),
    source && sourceElement(source),
    event.taskId !== 0 &&
      html(
        "p",
        {},
        html("code", { class: "command" }, data.breakCommand.replace("\n", String(event.step))),
      ),
  );
}

/**
 * @param {Row} row
 * @param {RunData} data
 */
export function detailCards(row, data) {
  const events = new Set(row.events.map((event) => event.message?.send ?? event));
  return [...events].map((event) => eventCard(event, data));
}
