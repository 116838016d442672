// Plots how the chance of the failure grew along the run.

/** @import { Chance, Explanation } from "./data.js" */
import { html, svg } from "./dom.js";
import { timestamp } from "./words.js";

/** In percent of the plot's width and height. */
const PLOT = { left: 13, right: 96, top: 8, bottom: 76 };

/**
 * @param {string} text
 * @param {string | number} x
 * @param {string} y
 * @param {string} anchor
 */
function plotText(text, x, y, anchor) {
  const element = svg("text", { x, y, "text-anchor": anchor });
  element.textContent = text;
  return element;
}

/**
 * The moments stand in order and evenly apart, as the diagram's rows do.
 * @param {Explanation} explanation
 * @param {(step: number) => void} goTo
 */
function chancePlot({ chances, inevitableStep }, goTo) {
  const across = (/** @type {number} */ i) =>
    PLOT.left + ((PLOT.right - PLOT.left) * i) / (chances.length - 1);
  const xOf = (/** @type {number} */ i) => `${across(i)}%`;
  const yOf = (/** @type {number} */ share) => `${PLOT.bottom - (PLOT.bottom - PLOT.top) * share}%`;
  const shareOf = (/** @type {Chance} */ { failed, runs }) => failed / runs;
  const plot = svg("svg", { class: "plot", role: "group", "aria-label": "Chance of failure" });
  for (const share of [0, 0.5, 1]) {
    const y = yOf(share);
    plot.append(
      svg("line", { x1: xOf(0), x2: `${PLOT.right}%`, y1: y, y2: y, class: "grid" }),
      plotText(`${100 * share}%`, `${PLOT.left - 3}%`, y, "end"),
    );
  }
  const sure = chances.findIndex(({ step }) => step === inevitableStep);
  chances.forEach((chance, i) => {
    const [x, y] = [xOf(i), yOf(shareOf(chance))];
    const tone = i >= sure ? "certain" : "open";
    if (i > 0) {
      const from = { x1: xOf(i - 1), y1: yOf(shareOf(chances[i - 1])) };
      plot.prepend(svg("line", { ...from, x2: x, y2: y, class: "curve" }));
    }
    const dot = svg("circle", { cx: x, cy: y, r: 5, class: tone });
    const title = svg("title");
    title.textContent = `${timestamp(chance.time)}, step ${chance.step}: ${chance.failed} of ${chance.runs} fail`;
    dot.append(title);
    dot.addEventListener("click", () => goTo(chance.step));
    plot.append(dot);
    const last = chances.length - 1;
    const clear = Math.abs(across(i) - across(sure)) > 24;
    if (i !== sure && !((i === 0 || i === last) && clear)) return;
    const anchor = across(i) > 85 ? "end" : "middle";
    plot.append(
      plotText(timestamp(chance.time), x, "86%", anchor),
      plotText(`step ${chance.step}`, x, "95%", anchor),
    );
  });
  return plot;
}

/**
 * @param {Explanation} explanation
 * @param {(step: number) => void} goTo
 */
export function chanceElement(explanation, goTo) {
  const { chances, inevitability, notes } = explanation;
  const method =
    chances.length > 1 &&
    `At each dot the run was kept that far, and went on ${chances[0].runs} times under fresh decisions.`;
  return html(
    "section",
    { class: "chances" },
    html("h2", {}, "Chance of failure"),
    method && chancePlot(explanation, goTo),
    [...inevitability, ...notes].map((sentence) => html("p", {}, sentence)),
    method && html("p", {}, html("i", {}, method)),
  );
}
