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
 * @property {string} back The path from there to this page.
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
 * @property {boolean} stoppedAtFailure
 * @property {Finding[]} findings
 */

/**
 * These are as in explanation.proto, with each kind in words.
 * @typedef {{step: number, time: number, node: string, text: string}} Side
 * @typedef {Side & {kind: string, place: string, count: number}} Difference
 * @typedef {{here?: Side, twin?: Side, kind: string, difference: number, leftOut: number}} TwinRow
 * @typedef {{step: number, time: number, runs: number, failed: number}} Chance
 */

/**
 * @typedef {object} Cause
 * @property {string} heading
 * @property {string} twin A sentence on how its twin ends.
 * @property {string} twinEnd The same in a word or two.
 * @property {Difference[]} differences
 * @property {TwinRow[]} rows
 */

/**
 * @typedef {object} Explanation
 * @property {Cause[]} causes At least one.
 * @property {number} clearest The position of the one to show first.
 * @property {Chance[]} chances
 * @property {number} inevitableStep
 * @property {string[]} inevitability Sentences.
 * @property {string[]} notes
 */

/** @typedef {{place: string, line: number, first: number, lines: string[]}} Source */

/**
 * @typedef {object} RunData
 * @property {"run"} kind
 * @property {Sweep} sweep
 * @property {Explanation} [explanation]
 * @property {boolean} program It is the run of an unmodified program.
 * @property {string} breakCommand Has a line break in place of the step. Empty for a story.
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
