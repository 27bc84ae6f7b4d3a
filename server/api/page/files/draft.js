// A tensor request as it is edited: JSON, in which `[0.5] * 1000` stands for a long array. It is
// never parsed as a whole, which would round 64-bit integers.

import { shapeText } from "./format.js";

const MOST_SPELT_OUT = 100;
const MOST_REPEATS = 50_000_000;

export const STRING = String.raw`"(?:[^"\\\n]|\\.)*"`;
const REPEAT = new RegExp(String.raw`${STRING}|\[\s*(${STRING}|[\w.+-]+)\s*\]\s*\*\s*(\d+)`, "g");

function dataText({ shape, fill }) {
  const value = JSON.stringify(fill);
  const count = shape.reduce((product, length) => product * length, 1);
  if (count > MOST_SPELT_OUT) return `[${value}] * ${count}`;
  const line = (length) => Array(length).fill(value).join(", ");
  if (count <= 10) return `[${line(count)}]`;
  const width = shape.at(-1) > 1 && shape.at(-1) <= 12 ? shape.at(-1) : 10;
  const lines = [];
  for (let left = count; left > 0; left -= width) lines.push(line(Math.min(left, width)));
  return `[\n      ${lines.join(",\n      ")}\n    ]`;
}

export function draftOf(example) {
  const inputs = example.inputs.map(
    (input) => `{
    "name": ${JSON.stringify(input.name)},
    "datatype": "${input.datatype}",
    "shape": ${shapeText(input.shape)},
    "data": ${dataText(input)}
  }`,
  );
  const marks = example.parameters
    ? `"parameters": ${JSON.stringify(example.parameters)},\n  `
    : "";
  return `{\n  ${marks}"inputs": [${inputs.join(", ")}]\n}`;
}

/** Splits it into text, and {value, count} for the inside of each repeated array. */
export function partsOf(draft) {
  const parts = [];
  let text = "";
  let end = 0;
  for (const { 0: all, 1: value, 2: count, index } of draft.matchAll(REPEAT)) {
    if (!value) continue;
    parts.push(`${text}${draft.slice(end, index)}[`, { value, count: Number(count) });
    [text, end] = ["]", index + all.length];
  }
  return [...parts, text + draft.slice(end)];
}

function spellOut({ value, count }) {
  if (count > MOST_REPEATS) throw new Error(`${count} values are too many to send from a browser.`);
  return `${value},`.repeat(count).slice(0, -1);
}

export function bodyOf(draft) {
  return partsOf(draft)
    .map((part) => (part.value ? spellOut(part) : part))
    .join("");
}
