// The words of a failure's message that the run's messages and logs use too.

import { html } from "./dom.js";

const MOST_CLUES = 24;

/**
 * Matches the message's names that no prose would hold, such as "account2" or "by_size", and any
 * "word=value" whose word it has.
 * @param {string} message
 * @returns {RegExp | undefined}
 */
export function cluesIn(message) {
  const words = [...new Set(message.match(/\b[a-z]\w*(?:-\d+\b)?/gi))].slice(0, MOST_CLUES);
  if (words.length === 0) return undefined;
  const names = words.filter((word) => /[\d_]/.test(word)).map((name) => `${name}\\b`);
  return new RegExp(`\\b(${[`(?:${words.join("|")})=[^\\s"]+`, ...names].join("|")})`, "g");
}

/**
 * @param {(Node | string)[]} parts
 * @param {RegExp | undefined} clues
 */
export function withCluesMarked(parts, clues) {
  return parts.flatMap((part) => {
    if (!clues || typeof part !== "string") return part;
    return part.split(clues).map((piece, i) => (i % 2 === 1 ? html("mark", {}, piece) : piece));
  });
}
