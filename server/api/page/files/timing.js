// Where a request's time went, from its Server-Timing header.

import { fill, h } from "./dom.js";
import { capitalised, duration } from "./format.js";
import { card } from "./widgets.js";

function stagesOf({ headers, elapsed }) {
  const entries = (headers.get("Server-Timing") ?? "").matchAll(/(\w+);dur=([\d.]+)/g);
  const stages = [...entries].map(([, name, ms], i) => ({
    name: capitalised(name),
    ms: Number(ms),
    colour: `var(--series-${[2, 4, 1, 3][i % 4]})`,
  }));
  const rest = Math.max(elapsed - stages.reduce((sum, { ms }) => sum + ms, 0), 0);
  return [...stages, { name: "Network and browser", ms: rest, colour: "var(--strong-line)" }];
}

export function timingCard() {
  const total = h("strong.figure");
  const body = h(".timing.padded");
  const part = ({ ms, colour }) =>
    h("i", { style: { "flex-grow": ms * 1000, background: colour } });
  const row = ({ name, ms, colour }) =>
    h(
      "li",
      h("span.keyed", { style: { "--colour": colour } }, name),
      h("span.figure", duration(ms)),
    );

  function show(reply) {
    const stages = stagesOf(reply);
    fill(total, duration(reply.elapsed));
    fill(body, h(".stack", stages.map(part)), h("ul", stages.map(row)));
  }

  function clear() {
    fill(total);
    fill(body, h(".stack"), h("p.quiet", "A request's time shows here, stage by stage."));
  }

  clear();
  return { element: card("Time", total, body), show, clear };
}
