/** @import { Trace, TraceEvent } from "./trace.js" */

/**
 * The events that happened before `root` in Lamport's sense: those earlier on its node, the sends
 * of what was delivered there, and so on back. A node's tasks share memory, so they count as one.
 * An event of the whole cluster, such as a partition, precedes every later one.
 * @param {Trace} trace
 * @param {TraceEvent} root
 * @returns {Uint8Array} 1 at the index of each. It ends with `root`.
 */
export function causalPast({ events, sharesMemory }, root) {
  const past = new Uint8Array(root.index + 1);
  /** @type {Set<string>} The nodes whose events, from here back, are all in the past. */
  const reached = new Set([""]);
  past[root.index] = 1;
  for (let i = root.index; i >= 0; i--) {
    const event = events[i];
    if (!past[i] && root.node !== "" && !sharesMemory && !reached.has(event.node)) continue;
    // A drop is listed under the sender, who does not learn of it.
    if (event.kind === "drop" && event !== root) continue;
    past[i] = 1;
    reached.add(event.node);
    if (event.message) past[event.message.send.index] = 1;
    // The page lacks the send, so any earlier event of the sender may have led to it.
    else if (event.kind === "deliver") reached.add(event.peer);
  }
  return past;
}
