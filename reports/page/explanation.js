// The view that tells why the run failed: its differences from a twin, and the two side by side.

/** @import { Cause, Difference, Explanation, RunData, Side, TwinRow } from "./data.js" */
import { chanceElement } from "./chances.js";
import { withCluesMarked } from "./clues.js";
import { button, html } from "./dom.js";
import { counted, timestamp, withCommas } from "./words.js";

/** @typedef {(step: number, node?: string) => void} GoToStep */

/** Text in which lists, but nothing else, are in brackets. */
const VALUES = String.raw`(?:[^[\]]|\[[^[\]|]*\])*`;
const CONTRAST = new RegExp(
  String.raw`(\[(?:${VALUES} \| twin: |twin also: |not in twin: )${VALUES}\])`,
);

/**
 * Marks the values that differ, and the failure's names in the rest.
 * @param {string} text
 * @param {RegExp | undefined} clues
 */
function withContrastsMarked(text, clues) {
  return text
    .split(CONTRAST)
    .flatMap((piece, i) =>
      i % 2 === 1 ? html("b", { class: "contrast" }, piece) : withCluesMarked([piece], clues),
    );
}

/**
 * Marks the words that the other side lacks. Times are marked only if nothing else differs.
 * @param {string} text
 * @param {string} other
 */
function withOwnWordsMarked(text, other) {
  const wordsOf = (/** @type {string} */ each) => each.split(/([\s{}"]+)/);
  const theirs = new Set(wordsOf(other));
  const isOwn = (/** @type {string} */ word) => !theirs.has(word) && word !== "...";
  const timesOnly = wordsOf(text)
    .filter(isOwn)
    .every((word) => /@-?\d/.test(word));
  return wordsOf(text).map((word, i) =>
    i % 2 === 1 || !isOwn(word) || (!timesOnly && /@-?\d/.test(word))
      ? word
      : html("b", { class: "contrast" }, word),
  );
}

export class ExplanationView {
  /** The position of the cause that is shown. */
  cause = 0;
  #story = html("section", { class: "story" });
  #twins = html("section", { class: "twins" });
  #explanation;
  #data;
  #clues;
  #goTo;
  #onChange;

  /**
   * @param {RunData} data
   * @param {Explanation} explanation
   * @param {{clues?: RegExp, goTo: GoToStep, onChange: () => void}} page
   */
  constructor(data, explanation, { clues, goTo, onChange }) {
    this.#data = data;
    this.#explanation = explanation;
    this.#clues = clues;
    this.#goTo = goTo;
    this.#onChange = onChange;
    this.element = html(
      "div",
      { class: "explanation", role: "region", "aria-label": "Explanation", tabindex: 0 },
      this.#story,
      chanceElement(explanation, goTo),
      this.#twins,
    );
    this.show(explanation.clearest);
  }

  /** @param {number} position */
  show(position) {
    const { causes, clearest } = this.#explanation;
    this.cause = causes[position] ? position : clearest;
    const cause = causes[this.cause];
    this.#story.replaceChildren(
      html("h2", {}, "Why it fails"),
      html(
        "div",
        { class: "causes" },
        causes.map((each, i) => this.#causeButton(each, i)),
      ),
      html(
        "p",
        {},
        html("b", {}, cause.twin),
        cause.rows.length > 0 ? " How the failing run differs from that twin:" : "",
      ),
      html(
        "ol",
        { class: "differences" },
        cause.differences.map((each, i) => this.#differenceItem(each, i)),
      ),
    );
    this.#twins.replaceChildren(...(cause.rows.length > 0 ? [this.#table(cause)] : []));
  }

  /**
   * @param {Cause} cause
   * @param {number} position
   */
  #causeButton({ heading }, position) {
    const choose = () => {
      this.show(position);
      this.#story.querySelectorAll("button")[position].focus();
      this.#onChange();
    };
    return button(heading, choose, { "aria-pressed": String(position === this.cause) });
  }

  /**
   * @param {{step: number, time: number, node: string}} moment
   */
  #stepButton({ step, time, node }) {
    const attributes = { class: "when", title: `Show step ${step} in the diagram` };
    return button(timestamp(time), () => this.#goTo(step, node), attributes);
  }

  /**
   * @param {Difference} difference
   * @param {number} position
   */
  #differenceItem(difference, position) {
    const { kind, text, count, place } = difference;
    const source = this.#data.program && this.#data.sources.find((each) => each.place === place);
    return html(
      "li",
      { class: kind.replaceAll(" ", "-") },
      html("b", { class: "number" }, String(position + 1)),
      this.#stepButton(difference),
      html("span", { class: "kind" }, kind),
      html(
        "span",
        { class: "words" },
        ...withContrastsMarked(text, this.#clues),
        count > 1 && html("i", {}, `  and ${withCommas(count - 1)} like it`),
        source &&
          html("code", {}, `\n${place}  ${source.lines[source.line - source.first].trim()}`),
      ),
    );
  }

  /** @param {TwinRow} row */
  #tableRows({ here, twin, kind, difference, leftOut }) {
    /** @type {(side: Side | undefined, other: Side | undefined) => HTMLElement} */
    const cell = (side, other) => {
      if (!side) return html("td", { class: "absent" });
      const when =
        side === here ? this.#stepButton(side) : html("i", { class: "when" }, timestamp(side.time));
      const words =
        other && kind === "other values" ? withOwnWordsMarked(side.text, other.text) : [side.text];
      return html("td", {}, when, " ", ...words);
    };
    const row = html(
      "tr",
      { class: `${kind.replaceAll(" ", "-") || "alike"}${difference > 0 ? " picked" : ""}` },
      html("td", {}, difference > 0 && html("b", { class: "number" }, String(difference))),
      cell(here, twin),
      cell(twin, here),
    );
    if (leftOut === 0) return [row];
    return [
      html(
        "tr",
        { class: "skipped" },
        html("td", { colspan: 3 }, `${counted(leftOut, "row")} left out`),
      ),
      row,
    ];
  }

  /** @param {Cause} cause */
  #table({ rows, twinEnd }) {
    const { invariant } = this.#data.sweep.findings[0];
    return html(
      "table",
      {},
      html(
        "thead",
        {},
        html(
          "tr",
          {},
          ["", "The failing run", "Its twin"].map((name) => html("th", { scope: "col" }, name)),
        ),
      ),
      html(
        "tbody",
        {},
        rows.flatMap((row) => this.#tableRows(row)),
        html(
          "tr",
          { class: "ends" },
          html("td"),
          html("td", {}, `fails ${invariant}`),
          html("td", {}, twinEnd),
        ),
      ),
    );
  }
}
