// The page of one run.

/** @import { RunData } from "./data.js" */
/** @import { Row } from "./rows.js" */
import { detailCards } from "./details.js";
import { Diagram } from "./diagram.js";
import { button, html, themeButton } from "./dom.js";
import { Filters } from "./filters.js";
import { failureWords, planElement, problemElements, verdictTag } from "./finding.js";
import { isFault } from "./rows.js";
import { readTrace } from "./trace.js";
import { counted } from "./words.js";

const KEY_HELP = {
  "↑ ↓": "move",
  Enter: "details",
  "n p": "next, previous fault",
  f: "failure",
  c: "causal past of this row",
  "1 2 3": "view",
  "/": "filter",
  Esc: "close, clear",
};

/**
 * @param {RunData} data
 * @param {(number: number) => void} goToDeviation
 */
function runHeader({ sweep, leftOut }, goToDeviation) {
  const finding = sweep.findings.at(0);
  const leftOutWords =
    `This run is too long for one page: ${counted(leftOut, "event")} are left out. ` +
    "It keeps the start, the faults and the end. `replay --trace` prints them all.";
  return html(
    "header",
    {},
    html(
      "div",
      { class: "title" },
      verdictTag(sweep.verdict),
      html("h1", {}, finding?.invariant ?? sweep.name),
      finding && html("span", { class: "subject" }, `${sweep.name}, seed ${finding.seed}`),
      themeButton(),
    ),
    ...problemElements(sweep.problems),
    finding && failureWords(finding),
    finding && planElement(finding, goToDeviation),
    leftOut > 0 && html("p", { class: "problem" }, leftOutWords),
  );
}

/** @param {RunData} data */
function runFooter({ sweep }) {
  return html(
    "footer",
    {},
    html("code", { class: "command" }, sweep.findings.at(0)?.command),
    html(
      "span",
      { class: "keys" },
      ...Object.entries(KEY_HELP).map(([keys, action]) =>
        html("span", {}, html("kbd", {}, keys), action),
      ),
    ),
  );
}

export class RunPage {
  #cards = html("div", { class: "cards" });
  #panel = html(
    "aside",
    { hidden: "", "aria-label": "Details", tabindex: 0 },
    button("Close", () => this.#showDetails(false)),
    this.#cards,
  );
  #data;
  #diagram;
  #filters;

  /** @param {RunData} data */
  constructor(data) {
    const trace = readTrace(data);
    this.#data = data;
    this.#diagram = new Diagram(trace, (clicked) =>
      clicked ? this.#showDetails(true) : this.#fillDetails(),
    );
    this.#filters = new Filters(trace, (rows) => this.#diagram.show(rows));
  }

  open() {
    const { sweep } = this.#data;
    document.title = `${sweep.findings.at(0)?.invariant ?? sweep.verdict}: ${sweep.name}`;
    document.body.className = "run";
    document.body.append(
      runHeader(this.#data, (number) => this.#goTo((row) => row.deviation?.number === number)),
      html("main", {}, this.#filters.element, this.#diagram.element, this.#panel),
      runFooter(this.#data),
    );
    document.addEventListener("keydown", (press) => this.#onKey(press));
    this.#filters.apply();
    this.#diagram.element.focus();
  }

  /** @param {boolean} shown */
  #showDetails(shown) {
    this.#panel.hidden = !shown;
    this.#diagram.element.focus();
    this.#diagram.moveTo(this.#diagram.cursor);
  }

  #fillDetails() {
    const row = this.#diagram.current;
    if (!this.#panel.hidden)
      this.#cards.replaceChildren(...(row ? detailCards(row, this.#data) : []));
  }

  /**
   * Lifts the filters if they hide the row.
   * @param {(row: Row) => boolean} wanted
   */
  #goTo(wanted) {
    if (!this.#diagram.rows.some(wanted)) this.#filters.clear();
    const position = this.#diagram.rows.findIndex(wanted);
    if (position >= 0) this.#diagram.moveTo(position, { centre: true });
    this.#diagram.element.focus();
  }

  /** @param {1 | -1} direction */
  #goToFault(direction) {
    const { rows, cursor } = this.#diagram;
    for (let i = cursor + direction; i >= 0 && i < rows.length; i += direction) {
      const { at, deviation } = rows[i];
      if (deviation || isFault(at) || at.kind === "failure")
        return this.#diagram.moveTo(i, { centre: true });
    }
  }

  /** @returns {Record<string, (() => void) | undefined>} The keys that work in the diagram alone. */
  #diagramKeys() {
    const diagram = this.#diagram;
    const by = (/** @type {number} */ rows) => () => diagram.moveTo(diagram.cursor + rows);
    return {
      ArrowDown: by(1),
      ArrowUp: by(-1),
      j: by(1),
      k: by(-1),
      PageDown: by(diagram.rowsInView),
      PageUp: by(-diagram.rowsInView),
      Home: by(-Infinity),
      End: by(Infinity),
      Enter: () => this.#showDetails(Boolean(this.#panel.hidden)),
    };
  }

  /** @returns {Record<string, (() => void) | undefined>} */
  #pageKeys() {
    return {
      n: () => this.#goToFault(1),
      p: () => this.#goToFault(-1),
      f: () => this.#goTo((row) => row.at.kind === "failure"),
      c: () => this.#filters.togglePastOf(this.#diagram.current?.at),
      1: () => this.#filters.chooseView(0),
      2: () => this.#filters.chooseView(1),
      3: () => this.#filters.chooseView(2),
      "/": () => this.#filters.search.select(),
      Escape: () => (this.#panel.hidden ? this.#filters.clear() : this.#showDetails(false)),
    };
  }

  /** @param {KeyboardEvent} press */
  #onKey(press) {
    if (press.ctrlKey || press.metaKey || press.altKey) return;
    const diagram = this.#diagram.element;
    let keys = this.#pageKeys();
    if (press.target === diagram) keys = { ...keys, ...this.#diagramKeys() };
    if (press.target === this.#filters.search)
      keys = { Enter: () => diagram.focus(), Escape: () => diagram.focus() };
    const action = keys[press.key];
    if (!action) return;
    press.preventDefault();
    action();
  }
}
