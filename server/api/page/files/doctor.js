// The report of `inferd doctor`, from the server's own machine.

import { requestJson } from "./api.js";
import { announce, byId, fill, h } from "./dom.js";
import { badge, button, card, failureNotice, takingTurns, waiting } from "./widgets.js";

const PROVIDERS = { cpu: "CPU", cuda: "CUDA", webgpu: "WebGPU", openvino: "OpenVINO" };
const LEVELS = { ok: ["good", "OK"], note: ["idle", "Note"], problem: ["busy", "Problem"] };

const report = h(".report");
const nextTurn = takingTurns();
let isAsked = false;

function findingItem({ level, topic, text, looked, cure }) {
  const detail = [
    h("p", topic && !text.includes(topic) && h("strong", topic), text),
    cure && h("p.cure", h("strong", "What to do"), cure),
    looked && h("details", h("summary", "Where it looked"), h("code", looked)),
  ];
  return h("li", badge(...LEVELS[level]), h("div", detail));
}

function deviceItem({ name, description, usable, error }) {
  const state = usable ? badge("good", "In use") : badge("bad", "Left out");
  return h("li", state, h("div", h("p", h("strong", name), description), error && h("p", error)));
}

function providerCard(provider, findings) {
  const own = findings.filter((finding) => finding.provider === provider);
  const verdict = own.some(({ level }) => level === "problem") ? "Not usable" : "Usable";
  const list = h("ul.checks", own.map(findingItem));
  return card(PROVIDERS[provider] ?? provider, h("small.quiet", verdict), list);
}

async function examine(method) {
  const signal = nextTurn();
  isAsked = true;
  fill(report, h(".card", waiting("Examining the runtime, the drivers and the devices…")));
  try {
    const { devices, findings } = await requestJson("v2/doctor", { method, signal });
    const providers = [...new Set(findings.map(({ provider }) => provider))];
    fill(
      report,
      card("Where models run", null, h("ul.checks", devices.map(deviceItem))),
      providers.map((provider) => providerCard(provider, findings)),
    );
    announce("The doctor's report is ready");
  } catch (failure) {
    if (signal.aborted) return;
    isAsked = false;
    fill(report, failureNotice("There is no report", failure));
  }
}

export function showDoctor() {
  if (!report.isConnected) {
    const about = h("p.quiet", "What this machine can run models on, and what stands in the way.");
    const again = button("Examine again", () => examine("POST"));
    fill(byId("doctor"), h(".heading", h("div", h("h1", "Doctor"), about), again), report);
  }
  if (!isAsked) examine("GET");
}
