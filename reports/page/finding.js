// The parts of a page that describe a failure.

/** @import { Finding } from "./data.js" */
import { button, html } from "./dom.js";
import { counted, timestamp, withCommas } from "./words.js";

/** @param {string} verdict */
export function verdictTag(verdict) {
  const tone =
    verdict === "passed" ? "good" : ["failed", "error"].includes(verdict) ? "bad" : "unsure";
  return html("span", { class: `verdict ${tone}` }, verdict.replace("-", " "));
}

/** @param {string[]} problems */
export function problemElements(problems) {
  return problems.map((problem) => html("pre", { class: "problem" }, problem));
}

/** @param {Finding} finding */
export function failureWords({ message, place, note, backtrace, output }) {
  /** @type {(title: string, text: string) => HTMLElement | ""} */
  const folded = (title, text) =>
    text && html("details", {}, html("summary", {}, title), html("pre", {}, text));
  return html(
    "div",
    { class: "failure-words" },
    html("p", { class: "message" }, message, " ", html("code", { class: "place" }, place)),
    note && html("p", {}, note),
    folded("Backtrace", backtrace.join("\n")),
    folded("Output", output),
  );
}

/**
 * @param {string} noun
 * @param {number} count
 * @param {number} original
 * @param {HTMLElement[]} items The first few.
 * @param {string} remark
 */
function planList(noun, count, original, items, remark) {
  return html(
    "section",
    { class: `${noun}s` },
    html(
      "h3",
      {},
      counted(count, noun),
      original > count && `, shrunk from ${withCommas(original)}`,
    ),
    remark && html("p", {}, remark),
    html(
      "ul",
      {},
      ...items,
      count > items.length && html("li", {}, `and ${withCommas(count - items.length)} more`),
    ),
  );
}

/**
 * What it takes to fail: the deviations and the workload.
 * @param {Finding} finding
 * @param {(number: number) => void} [goTo] Shows a deviation, counted from 1.
 */
export function planElement(finding, goTo) {
  const deviations = finding.deviations.map(({ time, text }, i) => {
    const number = String(i + 1);
    const badge = goTo
      ? button(number, () => goTo(i + 1), {
          class: "badge",
          "aria-label": `Go to deviation ${number}`,
        })
      : html("b", { class: "badge" }, number);
    return html("li", {}, badge, html("span", {}, html("i", {}, `${timestamp(time)}  `), text));
  });
  const operations = finding.operations.map((text) => html("li", {}, text));
  const scripted = finding.scriptedFaults.map(({ time, text }) =>
    html("li", {}, html("span", {}, html("i", {}, `${timestamp(time)}  `), text)),
  );
  let remark = finding.deviationCount === 0 ? "It needs no injected fault or reordering. " : "";
  if (finding.noise.length > 0)
    remark += `It needs this seed's noise in: ${finding.noise.join(", ")}.`;
  return html(
    "div",
    { class: "plan" },
    planList(
      "deviation",
      finding.deviationCount,
      finding.originalDeviationCount,
      deviations,
      remark,
    ),
    scripted.length > 0 && planList("scripted fault", finding.scriptedFaultCount, 0, scripted, ""),
    (finding.originalOperationCount + finding.operationCount > 0 || finding.setup !== "") &&
      planList(
        "operation",
        finding.operationCount,
        finding.originalOperationCount,
        operations,
        finding.setup,
      ),
  );
}
