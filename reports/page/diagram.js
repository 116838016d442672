// The sequence diagram. Only the rows in view exist as elements, so a long run costs no more to
// scroll than a short one.

/** @import { Flight } from "./drawing.js" */
/** @import { Row } from "./rows.js" */
/** @import { Trace } from "./trace.js" */
import { html, svg } from "./dom.js";
import { BASELINE, LANES_HEIGHT } from "./drawing.js";
import { flightShape, outageShapes, rowElement, rowShapes } from "./drawing.js";
import { layOutLanes } from "./lanes.js";
import { rowFrom } from "./rows.js";
import { timestamp } from "./words.js";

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
  /** The index of the event that the reader last went to, even while no row shows it. */
  #place = Infinity;
  /** @type {string[]} */
  #nodes = [];
  /** @type {Flight[]} */
  #flights = [];
  #lanes = layOutLanes([], 0, 0);
  #laidOutWidth = 0;
  /** The rows that exist as elements. They stay while they can, and a selection with them. */
  #drawn = { first: 0, end: -1 };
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
      if (this.rows.length === 0 || getSelection()?.isCollapsed === false) return;
      const y = click.clientY - this.#sheet.getBoundingClientRect().top;
      this.moveTo(Math.floor(y / this.#lanes.rowHeight));
      onMove(true);
    });
    new ResizeObserver(() => {
      const { rowHeight } = this.#lanes;
      if (this.element.clientWidth !== this.#laidOutWidth) this.#layOut();
      if (this.#lanes.rowHeight !== rowHeight) this.#reveal(true);
      else this.#draw();
    }).observe(this.element);
  }

  get current() {
    return this.rows.at(this.cursor);
  }

  get rowsInView() {
    const room = this.element.clientHeight - this.#head.offsetHeight;
    return Math.max(1, Math.floor(room / this.#lanes.rowHeight));
  }

  /**
   * Leaves the cursor on the same event, or else the next that is shown.
   * @param {Row[]} rows
   */
  show(rows) {
    const used = new Set();
    for (const { at } of rows) used.add(at.node).add(at.peer);
    this.rows = rows;
    this.#nodes = this.#trace.nodes.filter((node) => used.has(node));
    this.#flights = flightsAmong(rows);
    this.cursor = Math.max(0, Math.min(rowFrom(rows, this.#place), rows.length - 1));
    this.#layOut();
    this.#reveal(true);
    this.#onMove(false);
  }

  /**
   * @param {number} position
   * @param {{centre?: boolean}} [how]
   */
  moveTo(position, { centre = false } = {}) {
    this.cursor = Math.max(0, Math.min(position, this.rows.length - 1));
    this.#place = this.current?.at.index ?? this.#place;
    this.#reveal(centre);
    this.#onMove(false);
  }

  /** @param {boolean} centre */
  #reveal(centre) {
    const { rowHeight } = this.#lanes;
    const top = this.cursor * rowHeight;
    const room = this.element.clientHeight - this.#head.offsetHeight - rowHeight;
    const nearest = Math.max(top - room, Math.min(this.element.scrollTop, top));
    this.element.scrollTop = centre ? top - room / 2 : nearest;
    this.#draw();
  }

  #layOut() {
    this.#laidOutWidth = this.element.clientWidth;
    const timeLength = timestamp(this.#trace.events.at(-1)?.time ?? 0).length;
    const lanes = (this.#lanes = layOutLanes(this.#nodes, this.#laidOutWidth, timeLength));
    this.#head.replaceChildren(
      ...[...lanes.x].map(([node, middle]) =>
        html("span", { title: node, style: `left:${middle}px` }, node),
      ),
    );
    this.element.classList.toggle("stacked", lanes.stacked);
    this.element.classList.toggle("thin", lanes.thin);
    const sizes = { row: lanes.rowHeight, lane: lanes.width, start: lanes.start, end: lanes.end };
    for (const [name, size] of Object.entries(sizes))
      this.element.style.setProperty(`--${name}`, `${size}px`);
    this.#sheet.style.height = `${this.rows.length * lanes.rowHeight}px`;
    this.#drawn = { first: 0, end: -1 };
  }

  #draw() {
    const MARGIN = 6;
    const top = Math.min(
      Math.floor(this.element.scrollTop / this.#lanes.rowHeight),
      this.rows.length,
    );
    const bottom = Math.min(this.rows.length, top + this.rowsInView + 2);
    if (top < this.#drawn.first || bottom > this.#drawn.end) {
      this.#drawRows(Math.max(0, top - MARGIN), Math.min(this.rows.length, bottom + MARGIN));
    }
    const id = `row-${this.cursor}`;
    for (const row of this.#sheet.querySelectorAll(".row"))
      row.ariaSelected = String(row.id === id);
    this.element.setAttribute("aria-activedescendant", id);
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  #drawRows(first, end) {
    this.#drawn = { first, end };
    // Positions are relative to this, since a browser places far-off shapes inexactly.
    const frame = html("div", { class: "frame", style: `top:${first * this.#lanes.rowHeight}px` });
    for (let i = first; i < end; i++) {
      const element = rowElement(this.rows[i], this.rows[i - 1], this.#lanes, this.#trace.clues);
      element.id = `row-${i}`;
      element.ariaPosInSet = String(i + 1);
      element.ariaSetSize = String(this.rows.length);
      frame.append(element);
    }
    if (first < end) frame.append(this.#picture(first, end));
    if (this.rows.length === 0) frame.append(html("p", { class: "empty" }, "No event matches."));
    this.#sheet.replaceChildren(frame);
  }

  /**
   * @param {number} first
   * @param {number} end
   */
  #picture(first, end) {
    const lanes = this.#lanes;
    const height = (end - first) * lanes.rowHeight;
    /** @type {(position: number, offset: number) => number} */
    const yOf = (position, offset) =>
      Math.max(0, Math.min((position - first) * lanes.rowHeight + offset, height));
    const picture = svg("svg", { width: lanes.end, height, "aria-hidden": "true" });
    for (const x of lanes.x.values())
      picture.append(svg("path", { d: `M${x} 0V${height}`, class: "lane" }));
    for (const outage of this.#trace.outages) {
      if (outage.first > this.rows[end - 1].at.index || outage.last < this.rows[first].at.index)
        continue;
      const [top, bottom] = [outage.first, outage.last].map((index) => {
        const position = rowFrom(this.rows, index);
        return yOf(position, this.rows[position]?.at.index === index ? LANES_HEIGHT / 2 : 0);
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
