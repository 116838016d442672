// The controls that decide which rows the diagram shows.

/** @import { Row } from "./rows.js" */
/** @import { Trace, TraceEvent } from "./trace.js" */
import { causalPast } from "./causality.js";
import { html } from "./dom.js";
import { eventWords } from "./drawing.js";
import { keyRows } from "./key_events.js";
import { foldedRows, isFault, rowPerEvent } from "./rows.js";
import { counted, withCommas } from "./words.js";

const VIEWS = ["Key events", "Messages and logs", "Every event"];
/** A run with no more rows than this is shown whole from the start. */
const FEW_ROWS = 16;

/** @type {(input: HTMLElement, text: Node | string) => HTMLElement} */
const labelled = (input, text) => html("label", {}, input, html("span", {}, text));

export class Filters {
  search = html("input", {
    type: "search",
    placeholder: "Filter by text",
    "aria-label": "Filter by text",
  });
  #views = VIEWS.map(() => html("input", { type: "radio", name: "view" }));
  #pastBox = html("input", { type: "checkbox" });
  #pastWords = new Text();
  #count = html("span", { class: "count", role: "status" });
  /** @type {Uint8Array | undefined} */
  #past;
  /** @type {Map<Row, string>} */
  #texts = new Map();
  #trace;
  #rowsByView;
  #nodeBoxes;
  #onChange;

  /**
   * @param {Trace} trace
   * @param {(rows: Row[]) => void} onChange
   */
  constructor(trace, onChange) {
    this.#trace = trace;
    this.#onChange = onChange;
    const folded = foldedRows(trace);
    this.#rowsByView = [keyRows(trace, folded), folded, rowPerEvent(trace)];
    this.#views[trace.failure && folded.length > FEW_ROWS ? 0 : 1].checked = true;
    this.#nodeBoxes = new Map(
      trace.nodes.map((node) => [node, html("input", { type: "checkbox" })]),
    );
    this.#setPast(undefined);
    this.element = html(
      "div",
      { class: "filters" },
      html(
        "div",
        { class: "views", role: "radiogroup", "aria-label": "View" },
        ...this.#views.map((radio, i) => labelled(radio, VIEWS[i])),
      ),
      labelled(this.#pastBox, this.#pastWords),
      this.search,
      html(
        "div",
        { class: "nodes", role: "group", "aria-label": "Only these nodes" },
        ...[...this.#nodeBoxes].map(([node, box]) => labelled(box, node)),
      ),
      this.#count,
    );
    this.element.addEventListener("input", ({ target }) => {
      if (target === this.#pastBox)
        this.#setPast(this.#pastBox.checked ? trace.failure : undefined);
      // Whoever filters means the whole run, not the few rows picked from it.
      if (this.#views[0].checked && target !== this.#views[0]) this.#views[1].checked = true;
      this.apply();
    });
  }

  /** @param {number} view Its position in VIEWS. */
  chooseView(view) {
    this.#views[view].click();
  }

  /** @param {TraceEvent | undefined} root */
  togglePastOf(root) {
    this.#setPast(this.#past ? undefined : root);
    if (this.#views[0].checked) this.#views[1].checked = true;
    this.apply();
  }

  clear() {
    this.search.value = "";
    for (const box of this.#nodeBoxes.values()) box.checked = false;
    this.#setPast(undefined);
    this.apply();
  }

  apply() {
    const nodes = new Set(
      [...this.#nodeBoxes].filter(([, box]) => box.checked).map(([node]) => node),
    );
    const terms = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const rows = this.#rowsByView[this.#views.findIndex((radio) => radio.checked)].filter((row) => {
      const { node, peer } = row.at;
      if (nodes.size > 0 && node !== "" && !nodes.has(node) && !nodes.has(peer)) return false;
      return this.#isInPast(row) && terms.every((term) => this.#textOf(row).includes(term));
    });
    const shown = rows.reduce((sum, row) => sum + row.events.length, 0);
    this.#count.textContent = `${withCommas(shown)} of ${counted(this.#trace.events.length, "event")}`;
    this.#onChange(rows);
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

  /** @param {Row} row */
  #textOf(row) {
    let text = this.#texts.get(row);
    if (text === undefined) {
      const parts = row.events.map(
        (each) => `${each.node} ${each.task} ${eventWords(each)} ${each.text} ${each.place}`,
      );
      this.#texts.set(row, (text = parts.join(" ").toLowerCase()));
    }
    return text;
  }
}
