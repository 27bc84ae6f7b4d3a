// What is drawn over a photo for its objects: masks, boxes, turned boxes and keypoints.

import { h, svg } from "./dom.js";
import { percent } from "./format.js";

const MOST_LABELLED = 30;
const LONGEST_MASK_SIDE = 1600;
const LEAST_POINT_SCORE = 0.5;

export const colourOf = (index) => `hsl(${(155 + index * 137.5) % 360} 80% 62%)`;

export function placed({ width, height }, [x, y, w, tall]) {
  const [left, top] = [percent(x / width), percent(y / height)];
  return { left, top, width: percent(w / width), height: percent(tall / height) };
}

/** Runs go down the columns, and every other one is inside. */
function paintMask(context, { size: [height], counts }, scale) {
  let at = 0;
  for (const [i, count] of counts.entries()) {
    const end = at + count;
    while (i % 2 && at < end) {
      const [x, y] = [Math.floor(at / height), at % height];
      const length = Math.min(end - at, height - y);
      context.fillRect(Math.floor(x * scale), y * scale, 1, length * scale);
      at += length;
    }
    at = end;
  }
}

function masks(objects) {
  const masked = objects.filter(({ mask }) => mask);
  if (!masked.length) return null;
  const [height, width] = masked[0].mask.size;
  const scale = Math.min(1, LONGEST_MASK_SIDE / Math.max(width, height));
  const size = { width: Math.ceil(width * scale), height: Math.ceil(height * scale) };
  const canvas = h("canvas.overlay", { ...size, role: "img", "aria-label": "The objects' masks" });
  const context = canvas.getContext("2d");
  for (const { index, mask } of masked.reverse()) {
    context.fillStyle = colourOf(index);
    paintMask(context, mask, scale);
  }
  return canvas;
}

function shapes({ width, height }, objects) {
  const shape = ({ index, polygon, keypoints = [] }) => {
    const seen = keypoints.filter(([, , score]) => score >= LEAST_POINT_SCORE);
    return svg(
      "g",
      { stroke: colourOf(index) },
      polygon && svg("polygon", { points: polygon.join(" ") }),
      seen.map(([x, y]) => svg("path.keypoint", { d: `M${x} ${y}h0` })),
    );
  };
  const drawn = objects.filter(({ polygon, keypoints }) => polygon || keypoints);
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": "true" }, drawn.map(shape));
}

/** The layers, from the bottom up. */
export function marks(photo, objects) {
  const outline = ({ index, label, polygon, box: [x1, y1, x2, y2] }, rank) => {
    const style = { ...placed(photo, [x1, y1, x2 - x1, y2 - y1]), "--colour": colourOf(index) };
    const tag = rank < MOST_LABELLED && h("span", label);
    return h(polygon ? ".box.turned" : ".box", { style, "aria-hidden": "true" }, tag);
  };
  return [masks(objects), shapes(photo, objects), objects.map(outline)];
}
