// An editable request, and the tensors that it brings back.

import { request, requestJson } from "./api.js";
import { announce, fill, h } from "./dom.js";
import { bodyOf, draftOf } from "./draft.js";
import { counted, shapeText, whole } from "./format.js";
import { timingCard } from "./timing.js";
import {
  bars,
  button,
  card,
  download,
  failureNotice,
  scroller,
  takingTurns,
  urlOf,
} from "./widgets.js";

const MOST_BARS = 12;
const MOST_VALUES = 200;

/** Keeps the digits of integers that a JavaScript number would round. */
function parseExactly(text) {
  if (!/[[,]-?\d{16,}[,\]]/.test(text)) return JSON.parse(text);
  const isLong = (value, source) => typeof value === "number" && /^-?\d{16,}$/.test(source);
  return JSON.parse(text, (_, value, at) =>
    isLong(value, at?.source) ? BigInt(at.source) : value,
  );
}

function valuesView({ name, datatype, data }) {
  const areShares = /^B?FP?\d/.test(datatype) && data.every((value) => value >= 0 && value <= 1);
  if (areShares && data.length > 1 && data.length <= MOST_BARS) {
    return bars(data.map((share, index) => ({ label: index, share, text: String(share) })));
  }
  const left = data.length - MOST_VALUES;
  const text =
    data.slice(0, MOST_VALUES).join(", ") + (left > 0 ? `, and ${whole(left)} more` : "");
  return scroller("pre.values", `Values of ${name}`, text || "No values");
}

function outputView(output) {
  const form = [h("code.tag", output.datatype), h("code.quiet", shapeText(output.shape))];
  return h(".output.padded", h("h3", h("code", output.name), form), valuesView(output));
}

export function tensorBench({ path, signal, onCall }) {
  const nextRun = takingTurns(signal);
  const timing = timingCard();
  const tools = h("span");
  const reply = h("div", h("p.quiet.padded", "Send the request to see the model's outputs."));
  const hint = h("span.quiet");
  const publish = () => onCall({ path: `${path}/infer`, draft: editor.value });
  const editor = h("textarea.editor", {
    "aria-label": "The request, as JSON",
    spellcheck: "false",
    wrap: "off",
    oninput: publish,
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && send(),
  });

  function showFailure(failure) {
    fill(reply, h(".padded", failureNotice("That did not work", failure)));
    fill(tools);
    timing.clear();
  }

  async function reset() {
    try {
      const example = await requestJson(`${path}/example`, { signal });
      if (signal.aborted) return;
      editor.value = draftOf(example);
      const advice = example.tried
        ? "Ctrl+Enter sends."
        : "A guess: the model may need other values.";
      fill(hint, editor.value.includes("] * ") && "[x] * n repeats x. ", advice);
      publish();
    } catch (failure) {
      showFailure(failure);
    }
  }

  async function send() {
    const running = nextRun();
    reply.ariaBusy = true;
    try {
      const body = bodyOf(editor.value);
      const answer = await request(`${path}/infer`, { method: "POST", body, signal: running });
      const { outputs } = parseExactly(await answer.body.text());
      if (running.aborted) return;
      fill(reply, outputs.map(outputView));
      fill(tools, download(urlOf(answer.body, running), "reply.json"));
      timing.show(answer);
      announce(`Done: ${counted(outputs.length, "output")}`);
    } catch (failure) {
      if (running.aborted) return;
      showFailure(failure);
    }
    reply.ariaBusy = false;
  }

  reset();
  const actions = h(".actions", button("Reset", reset), button("Send", send, "primary"));
  return [
    card("Request", null, editor, h("footer", hint, actions)),
    h(".side", card("Reply", tools, reply), timing.element),
  ];
}
