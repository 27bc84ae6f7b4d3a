// The server at work: charts of the last two minutes, and its busiest models.

import { repeat, request } from "./api.js";
import { chart, SPAN } from "./chart.js";
import { byId, fill, h } from "./dom.js";
import { duration, rounded, size, whole } from "./format.js";
import { parseMetrics, quantile, tallyBetween } from "./metrics.js";
import { modelAddress } from "./model-list.js";
import { button, card, emptyState, table } from "./widgets.js";

const MOST_MODELS = 10;

const line = (key, label = key, colour = "series-1") => ({ key, label, colour });
const CHARTS = [
  {
    title: "Requests a second",
    format: rounded,
    series: [line("rate", "all"), line("failed", "failed", "bad")],
  },
  {
    title: "Latency",
    format: duration,
    series: [line("p50"), line("p95", "p95", "series-2"), line("p99", "p99", "series-3")],
  },
  { title: "Queue depth", format: whole, series: [line("queued")] },
  { title: "Rows in a batch", format: rounded, series: [line("batch")] },
  {
    title: "Memory",
    format: size,
    unit: 2 ** 20,
    headline: "memory",
    series: [line("runners"), line("front", "front", "series-2"), line("gpu", "GPU", "series-3")],
  },
  { title: "Runner restarts", format: whole, series: [line("restarts")] },
];

const charts = h(".charts");
const busiest = h("div");
const build = h("p.quiet");
let history = [];
let latest = null;
let paused = false;

function pointOf(before, after) {
  const { at, queued, restarts, memory } = after;
  const levels = { at, queued, restarts, ...memory, memory: memory.front + memory.runners };
  if (!before) return levels;
  const tally = tallyBetween(before, after);
  const seconds = (at - before.at) / 1000;
  return {
    ...levels,
    rate: tally.requests / seconds,
    failed: tally.errors / seconds,
    batch: tally.rows / tally.runs,
    p50: quantile(tally, 0.5),
    p95: quantile(tally, 0.95),
    p99: quantile(tally, 0.99),
  };
}

function busiestTable() {
  const used = [...latest.models].filter(([, tally]) => tally.requests > 0);
  if (!used.length) return emptyState("No requests yet", h("p", "Try a model, and it shows here."));
  used.sort(([, a], [, b]) => b.requests - a.requests);
  const rows = used
    .slice(0, MOST_MODELS)
    .map(([name, tally]) => [
      h("a", { href: modelAddress(name) }, name),
      whole(tally.requests),
      whole(tally.errors),
      duration(quantile(tally, 0.5) ?? 0),
      duration(quantile(tally, 0.99) ?? 0),
      tally.runs ? rounded(tally.rows / tally.runs) : "–",
    ]);
  return table("Busiest models", ["Model", "Requests", "Failed", "p50", "p99", "Batch"], rows);
}

export function drawLive() {
  if (byId("live").hidden || paused) return;
  fill(
    charts,
    CHARTS.map((spec) => chart(spec, history)),
  );
  if (!latest) return;
  fill(build, `inferd ${latest.build.version} on ONNX Runtime ${latest.build.runtime}`);
  if (!busiest.contains(document.activeElement)) fill(busiest, busiestTable());
}

/** Returns how long to rest: longer for a large repository, whose metrics cost more to write. */
async function read() {
  const reply = await request("metrics").catch(() => null);
  const at = performance.now();
  const reading = reply && { ...parseMetrics(await reply.body.text()), at };
  history = history.filter((point) => at - point.at <= SPAN);
  history.push(reading ? pointOf(latest, reading) : { at });
  latest = reading;
  drawLive();
  return Math.max(1000, (reply?.body.size ?? 0) / 250);
}

export function startLive() {
  const pause = button("Pause", () => {
    paused = !paused;
    fill(pause, paused ? "Resume" : "Pause");
    drawLive();
  });
  fill(
    byId("live"),
    h(".heading", h("div", h("h1", "Live"), build), pause),
    charts,
    card("Busiest models", h("small.quiet", "Since they were loaded"), busiest),
  );
  repeat(read);
}
