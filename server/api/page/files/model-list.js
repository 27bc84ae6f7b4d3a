// The list of models, which can be searched and is drawn a page at a time.

import { byId, fill, h } from "./dom.js";
import { counted, whole } from "./format.js";
import { button } from "./widgets.js";

const PAGE = 50;

const search = h("input", {
  type: "search",
  placeholder: "Find a model",
  "aria-label": "Find a model by name or state",
  oninput() {
    limit = PAGE;
    draw();
  },
});
const tally = h("p.eyebrow", { role: "status" });
const list = h("ul");
const more = button("Show more", () => {
  limit += PAGE;
  draw();
  list.children[limit - PAGE].firstChild.focus();
});
const skip = button("Skip the list", () => byId("model").focus(), "skip");
let models = [];
let chosen;
let limit = PAGE;

function condition({ state, reason }) {
  if (state === "READY") return { tone: "good", word: "Ready" };
  if (state === "LOADING") return { tone: "busy", word: "Loading" };
  if (reason === "unloaded") return { tone: "idle", word: "Not loaded" };
  return { tone: "bad", word: "Failed" };
}

/** A model for each name in the repository's index. It is as the version that answers for it. */
export function groupVersions(index) {
  const named = new Map();
  for (const entry of index) {
    named.set(entry.name, [...(named.get(entry.name) ?? []), { ...entry, ...condition(entry) }]);
  }
  return [...named.values()].map((versions) => {
    versions.sort((a, b) => b.version - a.version);
    return { ...(versions.find(({ tone }) => tone === "good") ?? versions[0]), versions };
  });
}

export const modelAddress = (name) => `#/models/${encodeURIComponent(name)}`;

function item({ name, tone, word, version }) {
  const link = { href: modelAddress(name), title: name, "aria-current": name === chosen && "true" };
  const note = tone === "good" ? `v${version}` : word;
  return h("li", h(`a.${tone}`, link, h("span.name", name), h("small", note)));
}

function draw() {
  const wanted = search.value.trim().toLowerCase();
  const found = models.filter(({ name, word }) => `${name} ${word}`.toLowerCase().includes(wanted));
  const focused = list.contains(document.activeElement) && document.activeElement.href;
  fill(list, found.slice(0, limit).map(item));
  [...list.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
  const all = counted(models.length, "model");
  const text = wanted ? `${whole(found.length)} of ${all}` : all;
  if (tally.textContent !== text) fill(tally, text);
  more.hidden = found.length <= limit;
}

/** scrollIntoView() would also move the place where the Tab key starts. */
function reveal(link) {
  if (!link) return;
  const [inner, outer] = [link, list.parentElement].map((box) => box.getBoundingClientRect());
  const past = (start, end) =>
    Math.min(inner[start] - outer[start], 0) + Math.max(inner[end] - outer[end], 0);
  list.parentElement.scrollBy(past("left", "right"), past("top", "bottom"));
}

export function showModelList(allModels, chosenName) {
  const hasMoved = chosenName !== chosen;
  [models, chosen] = [allModels, chosenName];
  if (!list.isConnected) fill(byId("model-list"), search, skip, tally, h(".roll", list, more));
  draw();
  if (hasMoved) reveal(list.querySelector("[aria-current]"));
}
