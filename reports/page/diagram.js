// The sequence diagram. Only the rows in view exist as elements, so a long run costs no more to
// scroll than a short one.

/** @import { Flight, Lanes } from "./drawing.js" */
/** @import { Row } from "./rows.js" */
/** @import { Trace } from "./trace.js" */
import { html, svg } from "./dom.js";
import { BASELINE, ROW_HEIGHT, TIME_WIDTH } from "./drawing.js";
import { flightShape, outageShapes, rowElement, rowShapes } from "./drawing.js";
import { rowFrom } from "./rows.js";

const LANE_WIDTH = { least: 96, most: 170 };
const LEAST_TEXT_WIDTH = 420;
/** More lines than this beside the lanes could not be told apart. */
const MOST_FLIGHTS_DRAWN = 300;

/**
 * @param {Row[]} rows
 * @returns {Flight[]}
 */
function flightsAmong(rows) {
  return rows.flatMap(({ at, events }, last) => {
    const send = at.message?.send;
    if (!send || events.includes(send)) return [];
    // If the send is filtered out, the line begins where it would have been.
    const first = rowFrom(rows, send.index);
    return { send, end: at, first: rows[first].at === send ? first : first - 0.5, last };
  });
}

export class Diagram {
  /** @type {Row[]} */
  rows = [];
  /** The position of the current row. */
  cursor = 0;
  /** @type {string[]} */
  #nodes = [];
  /** @type {Flight[]} */
  #flights = [];
  /** @type {Lanes} */
  #lanes = { x: new Map(), width: 0, end: 0 };
  #head = html("div", { class: "lane-names", "aria-hidden": "true" });
  #sheet = html("div", { class: "sheet" });
  #trace;
  #onMove;
  element = html(
    "div",
    { class: "diagram", role: "listbox", tabindex: 0, "aria-label": "Events" },
    this.#head,
    this.#sheet,
  );

  /**
   * @param {Trace} trace
   * @param {(clicked: boolean) => void} onMove Called when the cursor has been moved.
   */
  constructor(trace, onMove) {
    this.#trace = trace;
    this.#onMove = onMove;
    this.element.addEventListener("scroll", () => this.#draw());
    this.#sheet.addEventListener("click", (click) => {
      const y = click.clientY - this.#sheet.getBoundingClientRect().top;
      this.moveTo(Math.floor(y / ROW_HEIGHT));
      onMove(true);
    });
    new ResizeObserver(() => this.#layOut()).observe(this.element);
  }

  get current() {
    return this.rows.at(this.cursor);
  }

  get rowsInView() {
    return Math.max(
      1,
      Math.floor((this.element.clientHeight - this.#head.offsetHeight) / ROW_HEIGHT),
    );
  }

  /**
   * Leaves the cursor on the same event, or else the next that is shown.
   * @param {Row[]} rows
   */
  show(rows) {
    const index = this.current?.at.index ?? Infinity;
    const used = new Set();
    for (const { at } of rows) used.add(at.node).add(at.peer);
    this.rows = rows;
    this.#nodes = this.#trace.nodes.filter((node) => used.has(node));
    this.#flights = flightsAmong(rows);
    this.#layOut();
    this.moveTo(rowFrom(rows, index), { centre: true });
  }

  /**
   * @param {number} position
   * @param {{centre?: boolean}} [how]
   */
  moveTo(position, { centre = false } = {}) {
    this.cursor = Math.max(0, Math.min(position, this.rows.length - 1));
    const top = this.cursor * ROW_HEIGHT;
    const room = this.element.clientHeight - this.#head.offsetHeight - ROW_HEIGHT;
    const nearest = Math.max(top - room, Math.min(this.element.scrollTop, top));
    this.element.scrollTop = centre ? top - room / 2 : nearest;
    this.#draw();
    this.#onMove(false);
  }

  #layOut() {
    const share = (this.element.clientWidth * 0.36) / Math.max(1, this.#nodes.length);
    const width = Math.round(Math.max(LANE_WIDTH.least, Math.min(share, LANE_WIDTH.most)));
    const x = new Map(this.#nodes.map((node, i) => [node, TIME_WIDTH + (i + 0.5) * width]));
    this.#lanes = { x, width, end: TIME_WIDTH + x.size * width + 8 };
    this.#head.replaceChildren(
      ...[...x].map(([node, middle]) =>
        html("span", { title: node, style: `left:${middle}px;max-width:${width - 4}px` }, node),
      ),
    );
    for (const part of [this.#head, this.#sheet]) {
      part.style.minWidth = `${this.#lanes.end + LEAST_TEXT_WIDTH}px`;
    }
    this.#sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.#draw();
  }

  #draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW_HEIGHT) - 4);
    const end = Math.min(this.rows.length, first + this.rowsInView + 10);
    // Positions are relative to this, since a browser places far-off shapes inexactly.
    const frame = html("div", { class: "frame", style: `top:${first * ROW_HEIGHT}px` });
    for (let i = first; i < end; i++) {
      const element = rowElement(this.rows[i], this.rows[i - 1], this.#lanes, this.#trace.clues);
      element.id = `row-${i}`;
      element.ariaSelected = String(i === this.cursor);
      element.ariaPosInSet = String(i + 1);
      element.ariaSetSize = String(this.rows.length);
      frame.append(element);
    }
    if (first < end) frame.append(this.#picture(first, end));
    if (this.rows.length === 0) frame.append(html("p", { class: "empty" }, "No event matches."));
    this.#sheet.replaceChildren(frame);
    this.element.setAttribute("aria-activedescendant", `row-${this.cursor}`);
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  #picture(first, end) {
    const lanes = this.#lanes;
    const height = (end - first) * ROW_HEIGHT;
    /** @type {(position: number, offset: number) => number} */
    const yOf = (position, offset) =>
      Math.max(0, Math.min((position - first) * ROW_HEIGHT + offset, height));
    const picture = svg("svg", { width: lanes.end, height, "aria-hidden": "true" });
    for (const x of lanes.x.values())
      picture.append(svg("path", { d: `M${x} 0V${height}`, class: "lane" }));
    for (const outage of this.#trace.outages) {
      if (outage.first > this.rows[end - 1].at.index || outage.last < this.rows[first].at.index)
        continue;
      const [top, bottom] = [outage.first, outage.last].map((index) => {
        const position = rowFrom(this.rows, index);
        return yOf(position, this.rows[position]?.at.index === index ? ROW_HEIGHT / 2 : 0);
      });
      picture.append(...outageShapes(outage, top, bottom, lanes));
    }
    const flights = this.#flights.filter((flight) => flight.first < end && flight.last >= first);
    for (const flight of flights.slice(0, MOST_FLIGHTS_DRAWN)) {
      picture.append(
        flightShape(flight, yOf(flight.first, BASELINE), yOf(flight.last, BASELINE), lanes),
      );
    }
    for (let i = first; i < end; i++) picture.append(...rowShapes(this.rows[i], yOf(i, 0), lanes));
    return picture;
  }
}
