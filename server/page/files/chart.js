// A small chart of the last few minutes, under its latest figure.

import { h, svg } from "./dom.js";
import { card } from "./widgets.js";

export const SPAN = 120_000;
const [WIDTH, HEIGHT] = [300, 100];

/** A round number that is no less than `peak`, in multiples of `unit`. */
function ceiling(peak, unit) {
  const power = 10 ** Math.floor(Math.log10(peak / unit || 1)) * unit;
  return power * [1, 2, 5, 10].find((step) => step * power >= peak);
}

/** The stretches in which there are values, as lists of [x, y]. */
function stretches(history, key, top) {
  const all = [[]];
  for (const point of history) {
    const x = WIDTH * (1 - (history.at(-1).at - point.at) / SPAN);
    if (Number.isFinite(point[key])) all.at(-1).push([x, HEIGHT * (1 - point[key] / top)]);
    else all.push([]);
  }
  return all.filter((stretch) => stretch.length);
}

function plot(history, { key, colour }, top) {
  const shapes = stretches(history, key, top).map((points) => [
    svg("path.area", { d: `M${points[0][0]},${HEIGHT}L${points.join("L")}V${HEIGHT}Z` }),
    svg("path.line", { d: `M${points.join("L")}h0` }),
  ]);
  return svg("g", { style: { "--colour": `var(--${colour})` } }, shapes);
}

/** `series` is a list of {key, label, colour}, of which the first gives the large figure. */
export function chart({ title, series, format, unit = 1, headline = series[0].key }, history) {
  const valuesOf = (key) => history.map((point) => point[key]).filter(Number.isFinite);
  const latest = (key) => (valuesOf(key).length ? format(valuesOf(key).at(-1)) : "–");
  const drawn = series.filter(({ key }) => valuesOf(key).length);
  const peak = Math.max(0, ...series.flatMap(({ key }) => valuesOf(key)));
  const top = ceiling(peak, unit);
  const entry = ({ key, label, colour }) =>
    h("li.keyed", { style: { "--colour": `var(--${colour})` } }, label, h("b", latest(key)));
  const drawing = {
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": `${title} over two minutes, with a peak of ${format(peak)}`,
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
        drawn.map((one) => plot(history, one, top)).reverse(),
      ),
      h(".axis", h("small", "2 min ago"), h("small", "now")),
    ),
  );
}
