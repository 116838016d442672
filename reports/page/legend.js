// What the diagram's marks mean.

import { html, svg } from "./dom.js";

/** @type {[words: string, shapes: [tag: "path" | "rect" | "circle", tone: string, d?: string][]][]} */
const LEGEND = [
  [
    "message",
    [
      ["path", "message", "M2 8H22"],
      ["path", "message head", "M28 8l-8 -3.5v7z"],
    ],
  ],
  [
    "reply",
    [
      ["path", "reply", "M28 8H8"],
      ["path", "reply head", "M2 8l8 -3.5v7z"],
    ],
  ],
  [
    "lost",
    [
      ["path", "fault", "M2 8H20"],
      ["path", "cross", "M17 3l10 10m0 -10l-10 10"],
    ],
  ],
  ["on its way", [["path", "flight message", "M15 0V16"]]],
  ["down", [["rect", "outage crash"]]],
  ["paused", [["rect", "outage pause"]]],
  ["partitioned", [["rect", "outage partition"]]],
  ["log", [["circle", "head log"]]],
  ["deviation", [["circle", "head deviation"]]],
  ["failure", [["circle", "head failure"]]],
];

export function legendElement() {
  const boxes = {
    path: {},
    rect: { x: 8, width: 14, height: 16 },
    circle: { cx: 15, cy: 8, r: 4.5 },
  };
  const entries = LEGEND.map(([words, shapes]) => {
    const picture = svg("svg", { width: 30, height: 16, "aria-hidden": "true" });
    for (const [tag, tone, d] of shapes)
      picture.append(svg(tag, { class: tone, ...(d ? { d } : boxes[tag]) }));
    return html("span", {}, picture, words);
  });
  return html(
    "div",
    {},
    entries,
    html("span", {}, html("mark", {}, "red words"), "are in the failure's message"),
  );
}

/** Its marks are made only once it is opened. */
export function foldedLegend() {
  const legend = html("details", { class: "legend" }, html("summary", {}, "Legend"));
  legend.addEventListener("toggle", () => legend.append(legendElement()), { once: true });
  return legend;
}
