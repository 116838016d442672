// The controls that decide which view, and which of its rows, the page shows.

/** @import { Explanation } from "./data.js" */
/** @import { Row } from "./rows.js" */
/** @import { Trace, TraceEvent } from "./trace.js" */
import { causalPast } from "./causality.js";
import { html } from "./dom.js";
import { eventWords } from "./drawing.js";
import { keyRows } from "./key_events.js";
import { foldedRows, isFault, rowPerEvent } from "./rows.js";
import { counted, timestamp, withCommas } from "./words.js";

/** By their names in the address. */
const VIEWS = {
  explanation: "Explanation",
  key: "Key events",
  messages: "Messages and logs",
  all: "Every event",
};
/** @typedef {keyof typeof VIEWS} View */

/** A run with no more rows than this is shown whole from the start. */
const FEW_ROWS = 16;

/** @type {(input: HTMLElement, text: Node | string) => HTMLElement} */
const labelled = (input, text) => html("label", {}, input, html("span", {}, text));

export class Filters {
  search = html("input", {
    type: "search",
    placeholder: "Text, step or time",
    "aria-label": "Filter by text, step or time",
  });
  /** @type {Map<View, HTMLInputElement>} */
  #views = new Map();
  #pastBox = html("input", { type: "checkbox" });
  #pastWords = new Text();
  #pastNote = html("i", { class: "past-note" });
  #count = html("span", { class: "count", role: "status" });
  /** @type {Uint8Array | undefined} */
  #past;
  /** @type {Map<Row, string>} */
  #texts = new Map();
  #trace;
  #rowsByView;
  #firstView;
  #nodeBoxes;
  #onChange;

  /**
   * @param {Trace} trace
   * @param {Explanation | undefined} explanation
   * @param {(rows: Row[]) => void} onChange
   */
  constructor(trace, explanation, onChange) {
    this.#trace = trace;
    this.#onChange = onChange;
    const messages = foldedRows(trace);
    const key = keyRows(trace, messages, explanation);
    this.#rowsByView = { explanation: key, key, messages, all: rowPerEvent(trace) };
    for (const view of /** @type {View[]} */ (Object.keys(VIEWS))) {
      if (view !== "explanation" || explanation)
        this.#views.set(view, html("input", { type: "radio", name: "view" }));
    }
    const isLong = trace.failure && messages.length > FEW_ROWS;
    this.#firstView = /** @type {View} */ (
      explanation ? "explanation" : isLong ? "key" : "messages"
    );
    this.#nodeBoxes = new Map(
      trace.nodes.map((node) => [node, html("input", { type: "checkbox" })]),
    );
    this.element = html(
      "div",
      { class: "filters" },
      html(
        "div",
        { class: "views", role: "radiogroup", "aria-label": "View" },
        ...[...this.#views].map(([view, radio]) => labelled(radio, VIEWS[view])),
      ),
      labelled(this.#pastBox, this.#pastWords),
      this.search,
      html(
        "div",
        { class: "nodes", role: "group", "aria-label": "Only these nodes" },
        ...[...this.#nodeBoxes].map(([node, box]) => labelled(box, node)),
      ),
      this.#count,
      this.#pastNote,
    );
    this.element.addEventListener("input", ({ target }) => {
      if (target === this.#pastBox)
        this.#setPast(this.#pastBox.checked ? trace.failure : undefined);
      if (!(target instanceof HTMLInputElement && target.type === "radio")) this.#widen();
      this.apply();
    });
  }

  /** @returns {View} */
  get view() {
    return [...this.#views].find(([, radio]) => radio.checked)?.[0] ?? this.#firstView;
  }

  /** @param {string | null} view One that the page lacks is the one that it opens on. */
  set view(view) {
    const radio = this.#views.get(/** @type {View} */ (view)) ?? this.#views.get(this.#firstView);
    if (radio) radio.checked = true;
  }

  /** @param {View} view */
  rowsOf(view) {
    return this.#rowsByView[view];
  }

  /** @param {URLSearchParams} address */
  save(address) {
    if (this.view !== this.#firstView || address.has("step")) address.set("view", this.view);
    if (this.search.value) address.set("filter", this.search.value);
    for (const node of this.#chosenNodes()) address.append("node", node);
    if (this.#past) address.set("past", String(this.#past.length - 1));
  }

  /** @param {URLSearchParams} address */
  restore(address) {
    this.view = address.get("view");
    this.search.value = address.get("filter") ?? "";
    for (const [node, box] of this.#nodeBoxes) box.checked = address.getAll("node").includes(node);
    this.#setPast(this.#trace.events[Number(address.get("past") ?? NaN)]);
    if (
      !address.has("view") &&
      ["step", "filter", "node", "past"].some((field) => address.has(field))
    )
      this.#widen();
    this.apply();
  }

  /** @param {TraceEvent | undefined} root */
  togglePastOf(root) {
    this.#setPast(this.#past ? undefined : root);
    this.#widen();
    this.apply();
  }

  clear() {
    this.restore(new URLSearchParams({ view: this.view }));
  }

  apply() {
    const all = this.#rowsByView[this.view];
    const inPast = this.#narrows ? all.filter((row) => this.#isInPast(row)) : all;
    const nodes = new Set(this.#chosenNodes());
    const terms = this.search.value
      .toLowerCase()
      .replace(/\bstep[\s=:]*(?=\d)/g, "step=")
      .split(/\s+/)
      .filter(Boolean);
    const matches = (/** @type {Row} */ row) => {
      const { node, peer } = row.at;
      if (nodes.size > 0 && node !== "" && !nodes.has(node) && !nodes.has(peer)) return false;
      return terms.every((term) => this.#holds(row, term));
    };
    const rows = this.#narrows ? inPast.filter(matches) : all;
    const shown = rows.reduce((sum, row) => sum + row.events.length, 0);
    this.#count.textContent = `${withCommas(shown)} of ${counted(this.#trace.events.length, "event")}`;
    this.#pastNote.textContent =
      this.#narrows && inPast.length === all.length ? this.#whyPastIsAll() : "";
    this.element.classList.toggle("idle", !this.#narrows);
    this.#onChange(rows);
  }

  /** Whether the filters apply to the view. */
  get #narrows() {
    return this.view === "messages" || this.view === "all";
  }

  /** Whoever filters means the whole run, not the few rows picked from it. */
  #widen() {
    if (!this.#narrows) this.view = "messages";
  }

  #chosenNodes() {
    return [...this.#nodeBoxes].filter(([, box]) => box.checked).map(([node]) => node);
  }

  #whyPastIsAll() {
    if (!this.#past) return "";
    if (this.#trace.sharesMemory) return "The causal past hides nothing: the threads share memory.";
    return this.#trace.events[this.#past.length - 1].node === ""
      ? "The causal past hides nothing: this is an event of the whole cluster, so all that came before may have led to it."
      : "The causal past hides nothing: every row is on its node, or led to a message that reached it.";
  }

  /** @param {TraceEvent | undefined} root */
  #setPast(root) {
    const { failure } = this.#trace;
    this.#past = root && causalPast(this.#trace, root);
    this.#pastBox.checked = root !== undefined;
    this.#pastBox.disabled = !root && !failure;
    this.#pastWords.data = `Causal past of ${root && root !== failure ? `step ${root.step}` : "the failure"}`;
  }

  /**
   * Faults stay, since they also act through what they prevent.
   * @param {Row} row
   */
  #isInPast({ at, deviation }) {
    const past = this.#past;
    if (!past || past[at.index]) return true;
    return (deviation !== undefined || isFault(at)) && at.index < past.length;
  }

  /**
   * A number also matches a step, and the start of a time: "0.16" and "0.165s" both match 0.165s.
   * @param {Row} row
   * @param {string} term
   */
  #holds(row, term) {
    const isStep = /^(step=)?(\d+)$/.exec(term);
    if (isStep && row.events.some(({ step }) => step === Number(isStep[2]))) return true;
    if (
      /^\d+\.\d*s?$/.test(term) &&
      row.events.some(({ time }) => timestamp(time).startsWith(term))
    )
      return true;
    let text = this.#texts.get(row);
    if (text === undefined) {
      const parts = row.events.map(
        (each) => `${each.node} ${each.task} ${eventWords(each)} ${each.text} ${each.place}`,
      );
      this.#texts.set(row, (text = parts.join(" ").toLowerCase()));
    }
    return text.includes(term);
  }
}
