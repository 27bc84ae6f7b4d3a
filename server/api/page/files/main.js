// Follows the address and the repository, and shows the section that is asked for.

import { repeat, requestJson } from "./api.js";
import { showDoctor } from "./doctor.js";
import { byId, fill } from "./dom.js";
import { counted, whole } from "./format.js";
import { startKeys } from "./key.js";
import { drawLive, startLive } from "./live.js";
import { showModel } from "./model.js";
import { groupVersions, showModelList } from "./model-list.js";
import { badge, notice } from "./widgets.js";

const SECTIONS = { models: "Models", live: "Live", doctor: "Doctor" };

let models = null;
let chosen = {};
let lastSeen = "";

function readAddress() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function render() {
  const [asked, name, version] = readAddress();
  const section = Object.hasOwn(SECTIONS, asked) ? asked : "models";
  for (const link of document.querySelectorAll("[data-section]")) {
    const isCurrent = link.dataset.section === section;
    link.ariaCurrent = isCurrent ? "page" : null;
    byId(link.dataset.section).hidden = !isCurrent;
  }
  document.title = `${name || SECTIONS[section]} · inferd`;
  if (section === "live") drawLive();
  if (section === "doctor") showDoctor();
  if (section !== "models" || !models) return;

  if (name) chosen = { name, version };
  chosen.name ??= (models.find((model) => model.tone === "good") ?? models[0])?.name;
  showModelList(models, chosen.name);
  showModel(
    models.find((model) => model.name === chosen.name),
    chosen,
  );
}

function healthBadge() {
  const count = (tone) => models.filter((model) => model.tone === tone).length;
  if (count("bad")) return badge("bad", `${whole(count("bad"))} of ${whole(models.length)} failed`);
  if (count("busy")) return badge("busy", `Loading ${counted(count("busy"), "model")}`);
  return badge(count("good") ? "good" : "idle", `${counted(count("good"), "model")} ready`);
}

function showTrouble({ status, message }) {
  const [state, title, text] =
    status === 401
      ? ["Locked", "This server needs an API key", "Choose “API key” above to enter one."]
      : ["Offline", "Out of touch with the server", `${message} This page keeps trying.`];
  fill(byId("health"), badge("bad", state));
  fill(byId("trouble"), notice("bad", title, text));
}

async function refresh() {
  const index = await requestJson("v2/repository/index", { method: "POST" }).catch((e) => e);
  const seen = index instanceof Error ? index.message : JSON.stringify(index);
  // Drawing what has not changed would take the focus away, and repeat itself to a screen reader.
  if (seen === lastSeen) return;
  lastSeen = seen;
  if (index instanceof Error) return showTrouble(index);
  models = groupVersions(index);
  fill(byId("health"), healthBadge());
  fill(byId("trouble"));
  render();
}

startKeys(refresh);
startLive();
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  render();
});
render();
repeat(() => refresh().then(() => 2000));
