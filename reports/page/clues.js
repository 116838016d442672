// The words of a failure's message that the run's messages and logs use too.

import { html } from "./dom.js";

const MOST_CLUES = 48;

/**
 * Matches the message's names that no prose would hold, such as "account2", "by_size" or a path,
 * and any "word=value" whose word it has.
 * @param {string} message
 * @returns {RegExp | undefined}
 */
export function cluesIn(message) {
  const words = [...new Set(message.match(/\b[a-z](?:[\w/.,-]{0,200}\w)?/gi))]
    .slice(0, MOST_CLUES)
    .sort((a, b) => b.length - a.length)
    .map((word) => word.replaceAll(".", "\\."));
  if (words.length === 0) return undefined;
  const names = words.filter((word) => /[\d_/]/.test(word)).map((name) => `${name}\\b`);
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
