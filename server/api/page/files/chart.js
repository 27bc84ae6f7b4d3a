// A small chart of the last few minutes, under its latest figure.

import { h, svg } from "./dom.js";
import { card } from "./widgets.js";

export const SPAN = 120_000;
const SHORTER_SPANS = [30_000, 60_000]; // While there is little to show.
const [WIDTH, HEIGHT] = [300, 100];

/** A round number that is no less than `peak`, in multiples of `unit`. */
function ceiling(peak, unit) {
  const power = 10 ** Math.floor(Math.log10(peak / unit || 1)) * unit;
  return power * [1, 2, 5, 10].find((step) => step * power >= peak);
}

/** The stretches in which there are values, as lists of [x, y]. */
function stretches(history, key, { top, span }) {
  const all = [[]];
  for (const point of history) {
    const x = WIDTH * (1 - (history.at(-1).at - point.at) / span);
    if (Number.isFinite(point[key])) all.at(-1).push([x, HEIGHT * (1 - point[key] / top)]);
    else all.push([]);
  }
  return all.filter((stretch) => stretch.length);
}

function plot(history, { key, colour }, scale) {
  const shapes = stretches(history, key, scale).map((points) => [
    svg("path.area", { d: `M${points[0][0]},${HEIGHT}L${points.join("L")}V${HEIGHT}Z` }),
    svg("path.line", { d: `M${points.join("L")}h0` }),
  ]);
  return svg("g", { style: { "--colour": `var(--${colour})` } }, shapes);
}

/** `series` is a list of {key, label, colour}, and `headline` the key of the large figure. */
export function chart({ title, series, format, unit = 1, headline = series[0].key }, history) {
  const valuesOf = (key) => history.map((point) => point[key]).filter(Number.isFinite);
  const latest = (key) => (valuesOf(key).length ? format(valuesOf(key).at(-1)) : "–");
  const drawn = series.filter(({ key }) => valuesOf(key).length);
  const peak = Math.max(0, ...series.flatMap(({ key }) => valuesOf(key)));
  const top = ceiling(peak, unit);
  const age = history.length ? history.at(-1).at - history[0].at : 0;
  const span = SHORTER_SPANS.find((length) => length >= age) ?? SPAN;
  const entry = ({ key, label, colour }) =>
    h("li.keyed", { style: { "--colour": `var(--${colour})` } }, label, h("b", latest(key)));
  const drawing = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${title} over ${span / 1000} seconds, with a peak of ${format(peak)}`,
  };
  return card(
    title,
    null,
    h(
      ".chart.padded",
      h(".readout", h("p.big", latest(headline)), series.length > 1 && h("ul", drawn.map(entry))),
      h("small", drawn.length ? format(top) : "No requests lately"),
      svg(
        "svg",
        drawing,
        svg("path.grid", { d: [0, HEIGHT / 2, HEIGHT].map((y) => `M0,${y}H${WIDTH}`).join("") }),
        drawn.map((one) => plot(history, one, { top, span })).reverse(),
      ),
      h(".axis", h("small", `${span / 1000} s ago`), h("small", "now")),
    ),
  );
}
