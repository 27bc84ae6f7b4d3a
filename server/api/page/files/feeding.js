// How an image or text model is fed and read, and what of that is a guess.

import { h } from "./dom.js";
import { capitalised } from "./format.js";
import { card, notice, table } from "./widgets.js";

/** Text between backticks is code. */
const withCode = (text) => text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));

export function noticesAbout({ note, refusal, text_refusal: textRefusal, text, guess }) {
  const why = textRefusal ?? refusal;
  const guessing = `It takes ${text ? "text" : "photos"} on a guess`;
  return [
    note && notice("busy", "About this model", h("p", withCode(note))),
    why && notice("bad", "It takes only tensors", h("p", capitalised(why))),
    guess && notice("busy", guessing, h("p", capitalised(guess.text))),
  ];
}

export function feedingCard({ image, text, family, guess }) {
  if (!image && !text) return null;
  const row = ([key, { value, from }]) => [
    h("code", key),
    h("code", typeof value === "string" ? value : JSON.stringify(value)),
    key in (guess?.settings ?? {}) ? h("span.badge.busy", "A guess") : h("span.quiet", from),
  ];
  return card(
    "How it is fed and read",
    image && h("small.quiet", family ?? "No known family"),
    table(
      `${image ? "Image" : "Text"} settings`,
      ["Setting", "Value", "From"],
      Object.entries(image ?? text).map(row),
    ),
  );
}
