// Shares the diagram's width between the times, the lanes and the rows' text. All of it is always
// in view: lanes grow thin as they grow many, and on a narrow screen the text goes under them.

/**
 * @typedef {object} Lanes
 * @property {Map<string, number>} x The middle of each node's lane.
 * @property {number} width Of one lane.
 * @property {number} start Where the times end.
 * @property {number} end
 * @property {number} rowHeight
 * @property {boolean} stacked The text is under the lanes, not beside them.
 * @property {boolean} thin There is no room for words in the lanes, so the text has them.
 */

const LANE_WIDTH = { roomy: 96, most: 170, thin: 72 };
const LEAST_WIDTH_SIDE_BY_SIDE = 760;
const DIGIT_WIDTH = 8;

/**
 * @param {string[]} nodes
 * @param {number} room The diagram's width.
 * @param {number} timeLength Of the longest time, in characters.
 * @returns {Lanes}
 */
export function layOutLanes(nodes, room, timeLength) {
  const stacked = room < LEAST_WIDTH_SIDE_BY_SIDE;
  const start = timeLength * DIGIT_WIDTH + 20;
  const count = Math.max(1, nodes.length);
  const wanted = Math.max(LANE_WIDTH.roomy, Math.min((room * 0.36) / count, LANE_WIDTH.most));
  const width = stacked
    ? (room - start - 8) / count
    : Math.min(wanted, (room * 0.55 - start) / count);
  return {
    x: new Map(nodes.map((node, i) => [node, Math.round(start + (i + 0.5) * width)])),
    width: Math.max(0, width),
    start,
    end: Math.floor(start + nodes.length * width) + 8,
    rowHeight: stacked ? 68 : 36,
    stacked,
    thin: width < LANE_WIDTH.thin,
  };
}
