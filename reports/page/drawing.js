// Draws the rows that are in view: their text, and the lanes, arrows and marks beside it.

/** @import { Lanes } from "./lanes.js" */
/** @import { Row } from "./rows.js" */
/** @import { Outage, TraceEvent } from "./trace.js" */
import { withCluesMarked } from "./clues.js";
import { html, svg } from "./dom.js";
import { isFault } from "./rows.js";
import { compactPayload, counted, roughly, timestamp } from "./words.js";

/** The part of a row that holds its time and lanes. */
export const LANES_HEIGHT = 36;
/** From the top of a row to its arrow or mark. */
export const BASELINE = 22;

/** A message whose two ends have rows of their own. */
/** @typedef {{send: TraceEvent, end: TraceEvent, first: number, last: number}} Flight */

/** @param {Row} row */
export function toneOf({ at, deviation }) {
  if (at.kind === "failure") return "failure";
  if (deviation) return "deviation";
  if (isFault(at) || at.kind === "drop" || at.message?.deviation) return "fault";
  if (at.kind === "log") return `log ${at.label}`;
  if (at.messageId !== 0) return answers(at) ? "reply" : "message";
  return at.kind === "run" ? "step" : "minor";
}

/** @param {string} reason A drop's label. */
export const lossWords = (reason) => (reason === "lost" ? reason : `lost (${reason})`);

/**
 * Whether it is an event of a reply.
 * @param {TraceEvent} event
 */
const answers = (event) => (event.message?.send ?? event).isReply;

/** @param {TraceEvent} event */
export function eventWords(event) {
  const { kind, node, peer, label, text } = event;
  const what = answers(event) ? `the reply to ${label}` : label;
  /** @type {Record<string, string | undefined>} */
  const words = {
    send: `${node} sends ${what} to ${peer}`,
    deliver: `${node} receives ${what} from ${peer}`,
    drop: `${lossWords(label)} on the way from ${node} to ${peer}`,
    run: label,
    log: `${label}: ${text}`,
    spawn: `spawns ${label}`,
    exit: "returns",
    point: `passes ${label}`,
    timeout: `timed out at ${label}`,
    start: `${node} starts, ${text}`,
    crash: `${node} crashes${text && `: ${text}`}`,
    disk: `disk: ${text}`,
    pause: `${node} pauses`,
    resume: `${node} resumes`,
    stall: `stalls at ${label} ${text}`,
    deviation: text,
    heal: "the cluster heals: no more faults",
    failure: `${label}: ${text}`,
  };
  return words[kind] ?? `${kind} ${text}`;
}

/**
 * The sender and the receiver, for an event of a message.
 * @param {TraceEvent} event
 */
function routeOf({ kind, node, peer }) {
  return kind === "deliver" ? [peer, node] : [node, peer];
}

/**
 * The arrow shows a message's label, so its deviation's words end with the payload.
 * @param {TraceEvent} deviation
 * @param {TraceEvent} at
 */
function deviationLine({ number, text }, at) {
  const badge = html("b", { class: "badge" }, String(number));
  const payloadStart = at.messageId === 0 ? -1 : text.indexOf(at.text.slice(0, 16));
  if (payloadStart < 0) return [badge, html("b", {}, text)];
  return [badge, html("b", {}, text.slice(0, payloadStart)), ...compactPayload(at.text)];
}

/**
 * @param {Row} row
 * @returns {(Node | string)[][]} One or two lines.
 */
function rowLines({ at, deviation, level, reply }) {
  if (deviation) return [deviationLine(deviation, at)];
  if (at.messageId === 0) return [[eventWords(at).replace(/\s*\n\s*/g, "  ⏎  ")]];
  const lines = [compactPayload(at.text)];
  const sent = at.message?.send;
  if (answers(at)) lines[0].unshift(html("i", {}, "↩ "));
  if (at.kind === "drop") lines[0].unshift(html("b", {}, `${lossWords(at.label)}  `));
  if (at.kind === "deliver" && sent && !level) {
    lines[0].unshift(html("b", {}, `arrives after ${roughly((at.time - sent.time) / 1e9)}  `));
  }
  if (!reply) return lines;
  const answer = [html("i", {}, "↩ "), ...compactPayload(reply.text)];
  return reply.text.endsWith("{}") ? [[...lines[0], " ", ...answer]] : [lines[0], answer];
}

/** @param {TraceEvent} event */
function captionWords(event) {
  if (event.messageId === 0) return event.task === event.node ? "" : event.task;
  return `${answers(event) ? "reply to " : ""}${(event.message?.send ?? event).label}`;
}

/**
 * What the lanes would say, if they had the room.
 * @param {TraceEvent} event
 */
function laneWords(event) {
  if (event.messageId === 0) return [event.node, captionWords(event)].filter(Boolean).join("/");
  return `${routeOf(event).join(" → ")}  ${captionWords(event)}`;
}

/**
 * What stands in the lanes: a message's label above its arrow, or else the task's name.
 * @param {Row} row
 * @param {Lanes} lanes
 */
function rowCaption({ at }, lanes) {
  const [from, to] = routeOf(at).map((node) => lanes.x.get(node));
  if (from === undefined || lanes.thin) return undefined;
  if (at.messageId === 0 || to === undefined || to === from) {
    return html(
      "span",
      { class: "task", style: `left:${from + 12}px;width:${lanes.end - from - 16}px` },
      captionWords(at),
    );
  }
  const style = `left:${Math.min(from, to) - 32}px;width:${Math.abs(to - from) + 64}px`;
  return html("span", { class: "label", style }, html("span", {}, captionWords(at)));
}

/**
 * @param {Row} row
 * @param {Row | undefined} above
 * @param {Lanes} lanes
 * @param {RegExp | undefined} clues
 */
export function rowElement(row, above, lanes, clues) {
  const lines = rowLines(row).map((line) => withCluesMarked(line, clues));
  if (lanes.thin && row.at.node)
    lines[0].unshift(html("b", { class: "route" }, `${laneWords(row.at)}  `));
  const leap = !above || row.at.time - above.at.time >= 1e9;
  const leftOut = row.at.leftOut - (above?.at.leftOut ?? 0);
  return html(
    "div",
    { class: `row ${toneOf(row)}${leap ? " leap" : ""}`, role: "option" },
    html("span", { class: "time" }, timestamp(row.at.time)),
    row.at.messageId !== 0 &&
      !lanes.thin &&
      html("span", { class: "spoken" }, routeOf(row.at).join(" to ")),
    rowCaption(row, lanes),
    html(
      "div",
      { class: `text lines-${lines.length}` },
      ...lines.map((line) => html("div", {}, ...line)),
    ),
    leftOut > 0 && html("span", { class: "gap" }, `${counted(leftOut, "event")} left out`),
  );
}

/** @type {(d: string, tone: string) => SVGElement} */
const path = (d, tone) => svg("path", { d, class: tone });

/** @type {(x: number, y: number, direction: number, tone: string) => SVGElement} */
const arrowhead = (x, y, direction, tone) =>
  path(`M${x} ${y}l${-8 * direction} -3.5v7z`, `head ${tone}`);

/** @type {(x: number, y: number, tone: string) => SVGElement} */
const cross = (x, y, tone) => path(`M${x - 5} ${y - 5}l10 10m0 -10l-10 10`, `cross ${tone}`);

/**
 * Where a message waits beside the receiver's lane, and the way that it then goes.
 * @param {TraceEvent} event
 * @param {Lanes} lanes
 */
function approachOf(event, lanes) {
  const [from = 0, known] = routeOf(event).map((node) => lanes.x.get(node));
  const to = known ?? from;
  const direction = to > from ? 1 : -1;
  return {
    from,
    to,
    direction,
    bend: to - direction * Math.min(18 + (event.messageId % 3) * 5, lanes.width / 2),
  };
}

/**
 * @param {Row} row
 * @param {number} y
 * @param {Lanes} lanes
 */
function messageShapes(row, y, lanes) {
  const { at } = row;
  const tone = toneOf(row);
  const { from, to, direction, bend } = approachOf(at, lanes);
  const leaves = row.events.some((event) => event.kind === "send");
  const shapes = leaves ? [svg("circle", { cx: from, cy: y, r: 2.5, class: `head ${tone}` })] : [];
  if (leaves)
    shapes.push(
      path(from === to ? `M${from} ${y - 7}H${bend}V${y}` : `M${from} ${y}H${bend}`, tone),
    );
  if (at.kind === "drop") shapes.push(cross(bend, y, tone));
  if (at.kind === "deliver")
    shapes.push(path(`M${bend} ${y}H${to}`, tone), arrowhead(to, y, direction, tone));
  if (row.reply && from !== to) {
    shapes.push(
      path(`M${to} ${y + 7}H${from}`, "reply"),
      arrowhead(from, y + 7, -direction, "reply"),
    );
  }
  return shapes;
}

/**
 * @param {Row} row
 * @param {number} top
 * @param {Lanes} lanes
 * @returns {SVGElement[]}
 */
export function rowShapes(row, top, lanes) {
  if (row.at.messageId !== 0) return messageShapes(row, top + BASELINE, lanes);
  const tone = toneOf(row);
  const x = lanes.x.get(row.at.node);
  const y = top + LANES_HEIGHT / 2;
  if (x === undefined) return [path(`M${lanes.start} ${y}H${lanes.end - 12}`, `rule ${tone}`)];
  if (row.at.kind === "crash") return [cross(x, y, tone)];
  const r = tone === "failure" ? 7 : tone === "minor" || tone === "step" ? 2.5 : 4.5;
  return [svg("circle", { cx: x, cy: y, r, class: `head ${tone}` })];
}

/**
 * @param {Flight} flight
 * @param {number} top
 * @param {number} bottom
 * @param {Lanes} lanes
 */
export function flightShape({ send, end }, top, bottom, lanes) {
  const tone = send.message?.deviation || end.kind === "drop" ? "fault" : "message";
  return path(`M${approachOf(send, lanes).bend} ${top}V${bottom}`, `flight ${tone}`);
}

/**
 * @param {Outage} outage
 * @param {number} top
 * @param {number} bottom
 * @param {Lanes} lanes
 */
export function outageShapes({ kind, nodes }, top, bottom, lanes) {
  const half = Math.min(7, lanes.width / 2);
  return nodes.flatMap((node) => {
    const x = lanes.x.get(node);
    if (x === undefined) return [];
    return svg("rect", {
      x: x - half,
      y: top,
      width: 2 * half,
      height: bottom - top,
      class: `outage ${kind}`,
    });
  });
}
