// How an image model is fed and read, and what of that is a guess.

import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { card, notice, table } from "./widgets.js";

/** Text between backticks is code. */
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

export const noticesAbout = ({ note, refusal, guess }) => [
  note && notice("busy", "About this model", h("p", withCode(note))),
  refusal && notice("bad", "It takes only tensors", h("p", capitalised(refusal))),
  guess && notice("busy", "It takes photos on a guess", h("p", capitalised(guess.text))),
];

export function feedingCard({ image, family, guess }) {
  if (!image) return null;
  const row = ([key, { value, from }]) => [
    h("code", key),
    h("code", typeof value === "string" ? value : JSON.stringify(value)),
    key in (guess?.settings ?? {}) ? h("span.badge.busy", "A guess") : h("span.quiet", from),
  ];
  return card(
    "How it is fed and read",
    h("small.quiet", family ?? "No known family"),
    table("Image settings", ["Setting", "Value", "From"], Object.entries(image).map(row)),
  );
}
