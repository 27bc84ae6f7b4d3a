// How each task's result is drawn. A view reads the reply, and returns a function from the reply's
// address to {picture, list, summary}.

import { jsonOf } from "./api.js";
import { h, restyle } from "./dom.js";
import { counted, percent, rounded } from "./format.js";
import { colourOf, marks, placed } from "./marks.js";
import { textLines } from "./text-lines.js";
import { bars, card, copyButton, emptyState, scroller } from "./widgets.js";

const MOST_LISTED = 100;
const MOST_CELLS = 2048;

let divide = 50; // Kept, so that changing an option does not move the slider.

function frame({ width, height }, ...layers) {
  return h(".frame", { style: { "--ratio": width / height } }, layers);
}

function onPhoto(photo, ...layers) {
  if (photo.width) return frame(photo, h("img", { src: photo.url, alt: photo.file.name }), layers);
  return emptyState("No preview", h("p", "The server read this file, but your browser cannot."));
}

function listCard(title, rows) {
  const none = h("p.quiet.padded", "Nothing scored high enough.");
  const list = scroller("div.padded", title, bars(rows.slice(0, MOST_LISTED)));
  return card(title, null, rows.length ? list : none);
}

export const scored = ({ index, label, score }) => ({
  label: label === String(index) ? `Class ${index}` : label,
  share: Number(score),
  text: score >= 0 && score <= 1 ? percent(score) : rounded(Number(score)),
});

function comparison(photo, url, box) {
  const result = h("img", { src: url, alt: "The result", style: box ? placed(photo, box) : {} });
  const slider = h("input", {
    type: "range",
    value: divide,
    "aria-label": "Divide between the photo and the result",
    oninput() {
      divide = slider.value;
      restyle(whole, { "--divide": `${divide}%` });
    },
  });
  const labels = [h("span.corner", "Before"), h("span.corner.right", "After")];
  const whole = onPhoto(photo, h(".after.chequered", result), labels, slider, h(".handle"));
  restyle(whole, { "--divide": `${divide}%` });
  return whole;
}

export async function viewPicture({ photo, reply }) {
  const bitmap = await createImageBitmap(reply.body);
  const { width, height } = bitmap;
  bitmap.close();
  const box = reply.headers.get("X-cropbox")?.split(",").map(Number);
  const alone = (src) => frame({ width, height }, h("img.chequered", { src, alt: "The result" }));
  return (url) => ({
    picture: photo.width ? comparison(photo, url, box) : alone(url),
    summary: `${width} × ${height}`,
  });
}

export async function viewDepth({ photo, reply }) {
  const present = await viewPicture({ photo, reply });
  const [least, most] = reply.headers.get("X-Depth-Range").split(",").map(Number);
  const scale = h(".scale.padded", rounded(least), h("i"), rounded(most));
  return (url) => ({ ...present(url), list: card("The model's values", null, scale) });
}

export async function viewClasses({ photo, reply }) {
  const { classes } = await jsonOf(reply);
  return () => ({
    picture: onPhoto(photo),
    list: listCard("Classes", classes.map(scored)),
    summary: counted(classes.length, "class", "classes"),
  });
}

export async function viewObjects({ photo, reply }) {
  const { objects } = await jsonOf(reply);
  const row = (object) => ({ ...scored(object), colour: colourOf(object.index) });
  return () => ({
    picture: onPhoto(photo, marks(photo, objects)),
    list: listCard("Objects", objects.map(row)),
    summary: counted(objects.length, "object"),
  });
}

export async function viewLines({ photo, reply }) {
  const { text, lines } = await jsonOf(reply);
  const whole = scroller("div.padded.transcript", "The text that was read", text);
  const none = h("p.quiet.padded", "No text was found.");
  return () => ({
    picture: onPhoto(photo, textLines(photo, lines)),
    list: text ? card("Text", copyButton(whole), whole) : card("Text", null, none),
    summary: counted(lines.length, "line"),
  });
}

export async function viewSegments({ photo, ask }) {
  const { width, height, classes } = await jsonOf(await ask("format=json"));
  const row = ({ index, label, area, color }) => ({
    ...scored({ index, label, score: area / (width * height) }),
    colour: `#${color}`,
  });
  return (url) => ({
    picture: onPhoto(photo, h("img.overlay", { src: url, alt: "Its segments, in colour" })),
    list: listCard("Share of the photo", classes.sort((a, b) => b.area - a.area).map(row)),
    summary: counted(classes.length, "class", "classes"),
  });
}

/** A vector, as a cell for each value. */
export function shades(selector, vector) {
  const values = vector.slice(0, MOST_CELLS).map((value) => Number(value) || 0);
  const peak = Math.max(...values.map(Math.abs)) || 1;
  const cell = (value) => {
    const background = `var(--series-${value < 0 ? 3 : 1})`;
    return h("i", { style: { background, opacity: 0.08 + Math.abs(value) / peak } });
  };
  const picture = { role: "img", "aria-label": "The values, as shades" };
  return h(`${selector}.cells`, picture, values.map(cell));
}

export async function viewEmbedding({ photo, reply }) {
  const { embedding } = await jsonOf(reply);
  return () => ({
    picture: onPhoto(photo),
    list: card("Embedding", null, shades(".padded", embedding)),
    summary: counted(embedding.length, "dimension"),
  });
}
