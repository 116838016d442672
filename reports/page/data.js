// The data that src/html.cc writes into the page. Times are in nanoseconds.

/**
 * @typedef {object} Finding
 * @property {string} seed
 * @property {number} count
 * @property {boolean} known
 * @property {string} invariant
 * @property {string} message
 * @property {string} place
 * @property {string[]} backtrace
 * @property {string} output
 * @property {string} note
 * @property {string} command
 * @property {string} page The path from this page to the finding's own, if it has one.
 * @property {string} setup
 * @property {string[]} noise
 * @property {string[]} operations The first few.
 * @property {number} operationCount
 * @property {number} originalOperationCount
 * @property {{time: number, text: string}[]} deviations The first few.
 * @property {{time: number, text: string}[]} scriptedFaults The test's own; the first few.
 * @property {number} scriptedFaultCount
 * @property {number} deviationCount
 * @property {number} originalDeviationCount
 */

/**
 * @typedef {object} Sweep
 * @property {string} name
 * @property {string} verdict
 * @property {string} firstSeed
 * @property {number} runs
 * @property {number} failed
 * @property {number} simulatedSeconds
 * @property {string} traceHash
 * @property {Record<string, number>} faults
 * @property {Record<string, number>} sometimes
 * @property {string[]} problems
 * @property {Finding[]} findings
 */

/** @typedef {{place: string, line: number, first: number, lines: string[]}} Source */

/**
 * @typedef {object} RunData
 * @property {"run"} kind
 * @property {Sweep} sweep
 * @property {string} breakCommand Has a line break in place of the step.
 * @property {number} leftOut
 * @property {number[][]} events Decoded by trace.js.
 * @property {string[]} words
 * @property {Source[]} sources
 */

/** @typedef {{kind: "results", verdict: string, problems: string[], sweeps: Sweep[]}} ResultsData */

/** @returns {RunData | ResultsData} */
export function readData() {
  return JSON.parse(document.getElementById("data")?.textContent ?? "");
}
