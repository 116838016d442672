// Numbers, times and payloads as people read them.

import { html } from "./dom.js";

/** @param {number} number */
export function withCommas(number) {
  return number.toLocaleString("en-US");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${withCommas(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * Cut off, not rounded, as in the text reports.
 * @param {number} nanoseconds
 * @param {number} [digits]
 */
export function timestamp(nanoseconds, digits = 3) {
  return `${(Math.floor(nanoseconds / 10 ** (9 - digits)) / 10 ** digits).toFixed(digits)}s`;
}

/** @param {number} seconds */
export function roughly(seconds) {
  const units = { years: 365 * 86400, days: 86400, hours: 3600, minutes: 60 };
  for (const [unit, size] of Object.entries(units)) {
    if (seconds >= 2 * size) return `${withCommas(Math.floor(seconds / size))} ${unit}`;
  }
  return seconds > 0 && seconds < 1
    ? `${Math.round(seconds * 1000)} ms`
    : `${+seconds.toFixed(1)} s`;
}

/**
 * Splits "Type{field: 1 inner { ... }}", as the simulator prints a protobuf on one line.
 * @param {string} text
 * @returns {{type: string, tokens: string[]} | undefined} Nothing for any other text.
 */
function parseProtobuf(text) {
  const match = /^(\w+)\{(.*?)\}?$/s.exec(text);
  if (!match) return undefined;
  const tokens = match[2].match(/"(?:[^"\\]|\\.)*"?|\[[^\]"]*\]|[{}]|[^\s{}]+/gs) ?? [];
  return { type: match[1], tokens };
}

/**
 * A protobuf with a field on each line. Other text stays as it is.
 * @param {string} text
 */
export function indentedPayload(text) {
  const parsed = parseProtobuf(text);
  if (!parsed || parsed.tokens.length === 0) return text;
  const lines = [`${parsed.type} {`];
  let depth = 1;
  let previous = "";
  for (const token of parsed.tokens) {
    if (token === "}") depth = Math.max(1, depth - 1);
    if (token === "{" || previous.endsWith(":")) lines[lines.length - 1] += ` ${token}`;
    else lines.push("  ".repeat(depth) + token);
    if (token === "{") depth++;
    previous = token;
  }
  return [...lines, "}"].join("\n");
}

/**
 * A protobuf in little room: without its type and quotes, and with its field names faint.
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function compactPayload(text) {
  const MOST_TOKENS = 80;
  const parsed = parseProtobuf(text);
  if (!parsed) return [text];
  if (parsed.tokens.length === 0) return [html("i", {}, parsed.type)];
  return parsed.tokens.slice(0, MOST_TOKENS).map((token, i, tokens) => {
    const isValue = i > 0 && tokens[i - 1].endsWith(":");
    return isValue ? `${token.replace(/^"(.+)"$/s, "$1")} ` : html("i", {}, `${token} `);
  });
}
