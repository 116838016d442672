// The page of a sweep's results.

/** @import { Finding, ResultsData, Sweep } from "./data.js" */
import { html } from "./dom.js";
import { failureWords, planElement, problemElements, verdictTag } from "./finding.js";
import { pageLink, themeButton } from "./theme.js";
import { counted, roughly, withCommas } from "./words.js";

/** @param {Finding} finding */
function failureGroup(finding) {
  const { page, back, invariant } = finding;
  return html(
    "article",
    {},
    html(
      "div",
      { class: "title" },
      verdictTag(finding.known ? "known" : "failed"),
      html("h3", {}, page ? pageLink(invariant, page, { sweep: back }) : invariant),
      html(
        "span",
        { class: "subject" },
        `${counted(finding.count, "run")}, first at seed ${finding.seed}`,
      ),
    ),
    failureWords(finding),
    planElement(finding),
    html("code", { class: "command" }, finding.command),
  );
}

/**
 * @param {string} title
 * @param {[string, number][]} counts
 * @param {number} whole The count that fills a bar.
 * @param {string} none What to say if there are no counts.
 */
function countTable(title, counts, whole, none) {
  const rows = counts.map(([name, count]) =>
    html(
      "tr",
      { class: count === 0 ? "never" : "" },
      html("th", { scope: "row" }, name),
      html("td", {}, count === 0 ? "never reached" : withCommas(count)),
      html(
        "td",
        { class: "bar" },
        count > 0 && html("div", { style: `width:${(100 * count) / whole}%` }),
      ),
    ),
  );
  return html(
    "table",
    {},
    html("caption", {}, title),
    html("tbody", {}, rows, rows.length === 0 && html("tr", {}, html("th", {}, none))),
  );
}

/** @param {Sweep} sweep */
function sweepSection(sweep) {
  const faults = Object.entries(sweep.faults).sort((a, b) => b[1] - a[1]);
  // A sweep that stopped at a failure was too short to say what is out of reach.
  const sometimes = Object.entries(sweep.sometimes)
    .filter(([, runs]) => runs > 0 || !sweep.stoppedAtFailure)
    .sort((a, b) => a[1] - b[1]);
  const figures =
    `${counted(sweep.runs, "run")} from seed ${sweep.firstSeed}, ` +
    `${withCommas(sweep.failed)} failed; ${roughly(sweep.simulatedSeconds)} simulated; ` +
    `trace hash ${sweep.traceHash}`;
  return html(
    "section",
    { class: "sweep" },
    html(
      "div",
      { class: "title" },
      verdictTag(sweep.verdict),
      html("h2", {}, sweep.name),
      html("span", { class: "subject" }, figures),
    ),
    ...problemElements(sweep.problems),
    sweep.findings.map(failureGroup),
    html(
      "div",
      { class: "counts" },
      countTable("Faults injected", faults, faults.at(0)?.[1] ?? 1, "None."),
      countTable(
        "Runs that reached each sometimes-check",
        sometimes,
        sweep.runs,
        Object.keys(sweep.sometimes).length > 0
          ? "None before the failure."
          : "There are no such checks.",
      ),
    ),
  );
}

/** @param {ResultsData} data */
export function openResultsPage({ verdict, problems, sweeps }) {
  const runs = sweeps.reduce((sum, sweep) => sum + sweep.runs, 0);
  const groups = sweeps.reduce((sum, sweep) => sum + sweep.findings.length, 0);
  const title = `${counted(runs, "run")}, ${counted(groups, "distinct failure")}`;
  document.title = `${verdict}: ${title}`;
  document.body.className = "results";
  document.body.append(
    html(
      "header",
      {},
      html("div", { class: "title" }, verdictTag(verdict), html("h1", {}, title), themeButton()),
      ...problemElements(problems),
    ),
    html("main", {}, ...sweeps.map(sweepSection)),
  );
}
