// Lines of text, each laid over its place in the photo so that it can be selected there.

import { svg } from "./dom.js";
import { percent } from "./format.js";

const UPRIGHT_RATIO = 1.5;

const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);

/** The corners from where the text begins. A tall line reads downwards. */
function cornersOf({ text, polygon: [a, b, c, d] }) {
  const isTall = [...text].length > 1 && distance(a, d) >= UPRIGHT_RATIO * distance(a, b);
  return isTall ? [b, c, d, a] : [a, b, c, d];
}

function drawn(line) {
  const [start, end, , below] = cornersOf(line);
  const [length, height] = [distance(start, end), distance(start, below)];
  const degrees = (Math.atan2(end[1] - start[1], end[0] - start[0]) * 180) / Math.PI;
  const fitted = {
    transform: `translate(${start}) rotate(${degrees})`,
    y: 0.75 * height,
    "font-size": 0.75 * height,
    textLength: length,
    lengthAdjust: "spacingAndGlyphs",
  };
  return svg(
    "g",
    svg("title", `Score ${percent(line.score)}`),
    svg("polygon", { points: line.polygon.join(" ") }),
    svg("text", fitted, line.text),
  );
}

/** A screen reader gets the same text from the card beside it. */
export function textLines({ width, height }, lines) {
  const view = { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" };
  return svg("svg.lines", view, lines.map(drawn));
}
