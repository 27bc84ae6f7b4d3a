// Reads /metrics, and works out what happened between two readings.

const SAMPLE = /^inferd_(\w+)(?:\{(.*)\})? (\S+)$/gm;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/gs;

// What is counted for each model, by the metric that it comes from.
const COUNTERS = {
  requests_total: "requests",
  request_errors_total: "errors",
  batch_rows_sum: "rows",
  batch_rows_count: "runs",
};

const emptyTally = () => ({ requests: 0, errors: 0, rows: 0, runs: 0, buckets: new Map() });
const addTo = (map, key, amount) => map.set(key, (map.get(key) ?? 0) + amount);

function labelsOf(text = "") {
  const unescaped = (value) => value.replace(/\\(.)/g, (_, c) => (c === "n" ? "\n" : c));
  return Object.fromEntries([...text.matchAll(LABEL)].map(([, k, v]) => [k, unescaped(v)]));
}

export function parseMetrics(text) {
  const reading = { models: new Map(), queued: 0, restarts: 0, memory: {}, build: {} };
  for (const [, name, labelText, figure] of text.matchAll(SAMPLE)) {
    const value = Number(figure);
    const isBucket = name === "request_duration_seconds_bucket";
    if (name === "queue_length") reading.queued += value;
    else if (name === "runner_restarts_total") reading.restarts += value;
    else if (name === "resident_memory_bytes") reading.memory[labelsOf(labelText).process] = value;
    else if (name === "gpu_memory_used_bytes")
      reading.memory.gpu = (reading.memory.gpu ?? 0) + value;
    else if (name === "build_info") reading.build = labelsOf(labelText);
    else if (isBucket || (name in COUNTERS && value > 0)) {
      const { model, le } = labelsOf(labelText);
      if (!reading.models.has(model)) reading.models.set(model, emptyTally());
      const tally = reading.models.get(model);
      if (isBucket) addTo(tally.buckets, le === "+Inf" ? Infinity : 1000 * le, value);
      else tally[COUNTERS[name]] += value;
    }
  }
  return reading;
}

/** The sum over all models. Counters fall only when they start again, and then count from zero. */
export function tallyBetween(before, after) {
  const sum = emptyTally();
  for (const [name, now] of after.models) {
    const earlier = before.models.get(name);
    const then = earlier?.requests <= now.requests ? earlier : emptyTally();
    for (const key of Object.values(COUNTERS)) sum[key] += Math.max(now[key] - then[key], 0);
    for (const [bound, count] of now.buckets) {
      addTo(sum.buckets, bound, count - (then.buckets.get(bound) ?? 0));
    }
  }
  return sum;
}

/** In milliseconds, estimated as Prometheus does; null if there were no requests. */
export function quantile({ buckets }, share) {
  const rank = share * (buckets.get(Infinity) ?? 0);
  let [lower, below] = [0, 0];
  for (const [upper, count] of rank > 0 ? buckets : []) {
    if (upper === Infinity) return lower;
    if (count >= rank) return lower + ((upper - lower) * (rank - below)) / (count - below);
    [lower, below] = [upper, count];
  }
  return null;
}
