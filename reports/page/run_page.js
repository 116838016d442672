// The page of one run.

/** @import { RunData } from "./data.js" */
/** @import { Row } from "./rows.js" */
import { forgetAddress, readAddress, writeAddress } from "./address.js";
import { detailCards } from "./details.js";
import { Diagram } from "./diagram.js";
import { button, html } from "./dom.js";
import { ExplanationView } from "./explanation.js";
import { Filters } from "./filters.js";
import { failureWords, planElement, problemElements, verdictTag } from "./finding.js";
import { foldedLegend } from "./legend.js";
import { isFault, rowsOfStep } from "./rows.js";
import { pageLink, themeButton } from "./theme.js";
import { readTrace } from "./trace.js";
import { counted } from "./words.js";

const KEY_HELP = {
  "↑ ↓": "move",
  Enter: "details",
  "n p": "next, previous fault",
  f: "failure",
  c: "causal past of this row",
  "0 1 2 3": "view",
  "/": "filter",
  Esc: "close, clear",
};

/**
 * @param {RunData} data
 * @param {string} sweepPage
 * @param {(number: number) => void} goToDeviation
 */
function runHeader({ sweep, leftOut }, sweepPage, goToDeviation) {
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
      finding &&
        html(
          "span",
          { class: "subject" },
          finding.command ? `${sweep.name}, seed ${finding.seed}` : sweep.name,
        ),
      sweepPage && pageLink("Back to the sweep", sweepPage),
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
    foldedLegend(),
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
  /** The path to the page of the sweep, if its link led here. */
  #cameFrom = readAddress().get("sweep");
  /** The address is left alone while the page is following it. */
  #following = false;
  #data;
  #trace;
  #diagram;
  #explanation;
  #filters;

  /** @param {RunData} data */
  constructor(data) {
    const trace = (this.#trace = readTrace(data));
    this.#data = data;
    this.#diagram = new Diagram(trace, (clicked) => {
      if (clicked) return this.#showDetails(true);
      this.#fillDetails();
      this.#saveAddress();
    });
    this.#explanation =
      data.explanation &&
      new ExplanationView(data, data.explanation, {
        clues: trace.clues,
        goTo: (step, node) => this.#followLink(step, node),
        onChange: () => this.#saveAddress(),
      });
    this.#filters = new Filters(trace, data.explanation, (rows) => this.#show(rows));
  }

  open() {
    const { sweep } = this.#data;
    document.title = `${sweep.findings.at(0)?.invariant ?? sweep.verdict}: ${sweep.name}`;
    document.body.className = "run";
    document.body.append(
      runHeader(this.#data, this.#cameFrom ?? "", (number) =>
        this.#goTo((row) => row.deviation?.number === number),
      ),
      html(
        "main",
        {},
        this.#filters.element,
        this.#explanation?.element,
        this.#diagram.element,
        this.#panel,
      ),
      runFooter(this.#data),
    );
    document.addEventListener("keydown", (press) => this.#onKey(press));
    addEventListener("hashchange", () => this.#followAddress());
    this.#followAddress();
    if (readAddress().has("theme")) this.#saveAddress();
  }

  get #explains() {
    return this.#filters.view === "explanation";
  }

  /** @param {Row[]} rows */
  #show(rows) {
    this.#diagram.element.hidden = this.#explains;
    if (this.#explanation) this.#explanation.element.hidden = !this.#explains;
    if (this.#explains) this.#panel.hidden = true;
    this.#diagram.show(rows);
  }

  #focus() {
    const view = (this.#explains && this.#explanation) || this.#diagram;
    view.element.focus({ preventScroll: true });
  }

  #saveAddress() {
    if (this.#following) return;
    const address = new URLSearchParams();
    const { current, rows } = this.#diagram;
    if (current && !this.#explains) {
      // A row that is drawn together with its send goes by that.
      const { step } = current.events.find(({ taskId }) => taskId !== 0) ?? current.at;
      address.set("step", String(step));
      const near = rowsOfStep(rows, step);
      if (near[0] !== current) address.set("row", String(near.indexOf(current) + 1));
    }
    this.#filters.save(address);
    const cause = this.#explanation?.cause;
    if (cause !== undefined && cause !== this.#data.explanation?.clearest)
      address.set("cause", String(cause + 1));
    if (this.#cameFrom) address.set("sweep", this.#cameFrom);
    writeAddress(address);
  }

  #followAddress() {
    forgetAddress();
    const address = readAddress();
    this.#following = true;
    this.#explanation?.show(Number(address.get("cause")) - 1);
    this.#filters.restore(address);
    const step = Number.parseInt(address.get("step") ?? "");
    if (step >= 0)
      this.#goToStep(step, { nth: Number(address.get("row") ?? 1) - 1, stay: address.has("view") });
    this.#following = false;
    this.#focus();
  }

  /**
   * From the explanation, to which the browser's Back returns.
   * @param {number} step
   * @param {string} [node]
   */
  #followLink(step, node) {
    history.pushState(null, "", location.href);
    this.#goToStep(step, { node });
    this.#showDetails(true);
  }

  /**
   * Widens the view if it lacks the step. A step that has no row is found at the last before it.
   * @param {number} step
   * @param {{node?: string, nth?: number, stay?: boolean}} which `stay` tries the present view first.
   */
  #goToStep(step, { node, nth = 0, stay = false }) {
    const has = (/** @type {Row[]} */ rows) => rowsOfStep(rows, step).length > 0;
    if (this.#explains || !stay) {
      this.#filters.view = "messages";
      this.#filters.apply();
    }
    if (!has(this.#diagram.rows)) {
      this.#filters.view = has(this.#filters.rowsOf("messages")) ? "messages" : "all";
      this.#filters.clear();
    }
    const { rows } = this.#diagram;
    const near = rowsOfStep(rows, step, node);
    const position =
      near.length > 0
        ? rows.indexOf(near[nth] ?? near[0])
        : rows.findLastIndex(({ at }) => at.step <= step);
    this.#diagram.moveTo(position, { centre: true });
  }

  /** @param {boolean} shown */
  #showDetails(shown) {
    this.#panel.hidden = !shown;
    this.#focus();
    this.#diagram.moveTo(this.#diagram.cursor);
    if (shown) this.#panel.scrollIntoView({ block: "nearest" });
  }

  #fillDetails() {
    const row = this.#diagram.current;
    if (!this.#panel.hidden)
      this.#cards.replaceChildren(...(row ? detailCards(row, this.#data, this.#trace.events) : []));
  }

  /** @param {string} view */
  #chooseView(view) {
    this.#filters.view = view;
    this.#filters.apply();
    this.#focus();
  }

  /**
   * Lifts the filters if they hide the row.
   * @param {(row: Row) => boolean} wanted
   */
  #goTo(wanted) {
    if (this.#explains) this.#chooseView("key");
    if (!this.#diagram.rows.some(wanted)) this.#filters.clear();
    const position = this.#diagram.rows.findIndex(wanted);
    if (position >= 0) this.#diagram.moveTo(position, { centre: true });
    this.#focus();
  }

  /** @param {1 | -1} direction */
  #goToFault(direction) {
    if (this.#explains) this.#chooseView("key");
    const { rows, cursor } = this.#diagram;
    for (let i = cursor + direction; i >= 0 && i < rows.length; i += direction) {
      const { at, deviation } = rows[i];
      if (deviation || isFault(at) || at.kind === "failure")
        return this.#diagram.moveTo(i, { centre: true });
    }
  }

  /** @returns {Record<string, (() => void) | undefined>} The keys of the diagram. */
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
      0: () => this.#explanation && this.#chooseView("explanation"),
      1: () => this.#chooseView("key"),
      2: () => this.#chooseView("messages"),
      3: () => this.#chooseView("all"),
      "/": () => this.#filters.search.select(),
      Escape: () => (this.#panel.hidden ? this.#filters.clear() : this.#showDetails(false)),
    };
  }

  /** @param {KeyboardEvent} press */
  #onKey(press) {
    if (press.ctrlKey || press.metaKey || press.altKey) return;
    const { target, key } = press;
    const toView = () => this.#focus();
    // A button, a link and a part that scrolls have a use of their own for the diagram's keys.
    const isBusy = target instanceof Element && target.closest("aside, header, a, button, summary");
    const movesAround =
      Object.hasOwn(this.#diagramKeys(), key) &&
      (!isBusy || (key !== "Enter" && !isBusy.matches("aside, header")));
    let action = this.#pageKeys()[key];
    if (target === this.#filters.search) {
      action = key === "Enter" || key === "Escape" ? toView : undefined;
    } else if (movesAround && this.#explains) {
      if (target instanceof HTMLInputElement) action = toView;
    } else if (movesAround) {
      toView();
      this.#diagram.element.scrollIntoView({ block: "nearest" });
      action = this.#diagramKeys()[key];
    }
    if (!action) return;
    press.preventDefault();
    action();
  }
}
