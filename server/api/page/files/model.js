// One model: its state, a bench to try it on, and its inputs and outputs.

import { modelPath, request, requestJson } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { feedingCard, noticesAbout } from "./feeding.js";
import { counted, shapeText } from "./format.js";
import { modelAddress } from "./model-list.js";
import { photoBench } from "./photo-bench.js";
import { snippetCard } from "./snippet-card.js";
import { TASKS } from "./tasks.js";
import { tensorBench } from "./tensor-bench.js";
import { textBench } from "./text-bench.js";
import { TEXT_TASKS } from "./text-tasks.js";
import {
  badge,
  button,
  card,
  emptyState,
  failureNotice,
  notice,
  segmented,
  table,
  takingTurns,
  waiting,
} from "./widgets.js";

const nextTurn = takingTurns();
let shown = "";

function signatureCard({ inputs, outputs }) {
  const row = (role) => (spec) => [
    h("span.quiet", role),
    h("code", spec.name),
    h("code.tag", spec.datatype),
    h("code.unbroken", shapeText(spec.shape)),
  ];
  const rows = [...inputs.map(row("Input")), ...outputs.map(row("Output"))];
  const isDynamic = [...inputs, ...outputs].some(({ shape }) => shape.includes(-1));
  const hint = isDynamic && h("small.quiet", "-1 is any size");
  return card(
    "Inputs and outputs",
    hint,
    table("Tensors", ["Role", "Name", "Type", "Shape"], rows),
  );
}

function deviceChip({ name, instances, nodes, cpu_nodes: onCpu, path, path_reason: title }) {
  const spill = name !== "cpu" && onCpu > 0 ? ` · ${onCpu} of ${nodes} nodes on the CPU` : "";
  const how = name === "cpu" ? "" : ` · runs ${path}`;
  return h("span.chip", { title }, `${name} · ${counted(instances, "instance")}${how}${spill}`);
}

function stepChip({ model, role = "step" }) {
  return h("a.chip", { href: modelAddress(model) }, `${role} · ${model}`);
}

function versionChips({ name, versions }, current) {
  if (versions.length === 1) return current.version && h("span.chip", `version ${current.version}`);
  return versions.map(({ version, tone, word }) => {
    const href = `${modelAddress(name)}/${version}`;
    const text = `version ${version}${tone === "good" ? "" : ` · ${word.toLowerCase()}`}`;
    return h("a.chip", { href, "aria-current": version === current.version && "true" }, text);
  });
}

/** Returns the chooser of tasks, and the rest. */
function workplace(metadata, path, signal) {
  const nextBench = takingTurns(signal);
  const bench = h(".bench");
  const snippets = snippetCard();
  const [known, taskBench] = metadata.text ? [TEXT_TASKS, textBench] : [TASKS, photoBench];
  const choose = (task) => {
    const context = { path, task, signal: nextBench(), onCall: snippets.show };
    fill(bench, task === "infer" ? tensorBench(context) : taskBench(context));
  };
  const tasks = metadata.tasks.filter((task) => task in known);
  const titles = Object.fromEntries(tasks.map((task) => [task, known[task].title]));
  const first = metadata.text?.task.value ?? tasks[0] ?? "infer";
  const takesTensors = metadata.platform !== "ocr";
  if (takesTensors) titles.infer = "Tensors";
  choose(first);
  return [
    Object.keys(titles).length > 1 && segmented("Task", titles, first, choose),
    [
      ...noticesAbout(metadata),
      bench,
      takesTensors ? h(".pair", snippets.element, signatureCard(metadata)) : snippets.element,
      feedingCard(metadata),
    ].filter(Boolean),
  ];
}

function notLoaded(path) {
  const outcome = h("div");
  // Where models load on demand, asking about one is enough, and lets it go again when it is idle.
  const load = () => {
    fill(outcome, h("p", "Loading…"));
    request(path)
      .catch(() => request(`${path.replace("v2/", "v2/repository/")}/load`, { method: "POST" }))
      .catch((failure) => fill(outcome, failureNotice("It did not load", failure)));
  };
  const text = h("p", "It is in the repository, and takes no memory until it is loaded.");
  return h(".card", emptyState("Not loaded", text, button("Load it", load, "primary"), outcome));
}

function notServing({ tone, reason }, path) {
  if (tone === "idle") return notLoaded(path);
  if (tone === "busy") return h(".card", waiting("Loading and warming up…"));
  const cure = h("small", "This page follows the server, and shows the model once it works.");
  return notice("bad", "This model is not being served", h("p", reason), cure);
}

function absent(name) {
  if (name) return [h("h1", name), h(".card", emptyState("The server has no model of this name"))];
  const how = h(
    "p",
    "Copy an .onnx file into the served folder, or run ",
    h("code", "inferd pull"),
  );
  return [h("h1", "Models"), h(".card", emptyState("No models yet", how))];
}

export async function showModel(model, { name, version }) {
  const state = JSON.stringify([model, name, version]);
  if (state === shown) return;
  shown = state;
  const signal = nextTurn();
  const view = byId("model");
  if (!model) return fill(view, absent(name));

  const pinned = model.versions.find((entry) => version && entry.version === version);
  const current = pinned ?? model;
  const path = modelPath(name, pinned?.version);
  const chips = h(".chips", badge(current.tone, current.word), versionChips(model, current));
  const heading = h(".heading", h("div", h("h1", name), chips));
  const hadFocus = view.contains(document.activeElement);
  fill(view, heading);
  if (hadFocus) view.focus();
  if (current.tone !== "good") return view.append(notServing(current, path));

  if (current.reason) view.append(notice("busy", "An update failed", h("p", current.reason)));
  try {
    const metadata = await requestJson(path, { signal });
    if (signal.aborted) return;
    const [chooser, rest] = workplace(metadata, path, signal);
    chips.append(...metadata.devices.map(deviceChip), ...(metadata.steps ?? []).map(stepChip));
    if (chooser) heading.append(chooser);
    view.append(...rest);
  } catch (failure) {
    if (signal.aborted) return;
    shown = "";
    view.append(failureNotice("The model could not be described", failure));
  }
}
