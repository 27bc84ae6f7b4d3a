// A box for text, and what a text model makes of it.

import { jsonOf, request } from "./api.js";
import { announce, fill, h } from "./dom.js";
import { counted } from "./format.js";
import { TEXT_TASKS } from "./text-tasks.js";
import { timingCard } from "./timing.js";
import {
  button,
  card,
  download,
  failureNotice,
  notice,
  scroller,
  takingTurns,
  urlOf,
} from "./widgets.js";

function cutNotice({ headers }) {
  const count = Number(headers.get("X-Truncated"));
  if (!count) return null;
  const text = `${counted(count, "text was", "texts were")} cut at the model's limit.`;
  return h(".padded", notice("busy", "Not all of it was read", h("p", text)));
}

export function textBench({ path, task, signal, onCall }) {
  const { label, sample, sampleQuery, bodyOf, view } = TEXT_TASKS[task];
  const nextRun = takingTurns(signal);
  const timing = timingCard();
  const tools = h("span");
  const result = h("div", h("p.quiet.padded", "Send the text to see what the model makes of it."));
  const events = {
    dir: "auto",
    oninput: publish,
    onkeydown: (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && send(),
  };
  const box = h("textarea.editor.prose", { "aria-label": label, ...events }, sample);
  const query = sampleQuery && h("input", { type: "text", value: sampleQuery, ...events });
  const asked = () => bodyOf(box.value, query?.value);

  function publish() {
    onCall({ path: `${path}/${task}`, draft: JSON.stringify(asked(), null, 2) });
  }

  async function send() {
    const running = nextRun();
    const sent = asked();
    result.ariaBusy = true;
    try {
      if (!box.value.trim()) throw new Error("Type or paste some text first.");
      const options = { method: "POST", body: JSON.stringify(sent), signal: running };
      const reply = await request(`${path}/${task}`, options);
      const { content, summary } = view(await jsonOf(reply), sent);
      if (running.aborted) return;
      fill(result, cutNotice(reply), scroller("div.padded.reading", "The result", content));
      fill(tools, download(urlOf(reply.body, running), `${task}.json`));
      timing.show(reply);
      announce(`Done: ${summary}`);
    } catch (failure) {
      if (running.aborted) return;
      fill(result, h(".padded", failureNotice("That did not work", failure)));
      fill(tools);
      timing.clear();
    }
    result.ariaBusy = false;
  }

  publish();
  const footer = h("footer", h("span.quiet", "Ctrl+Enter sends."), button("Send", send, "primary"));
  return [
    card(label, null, query && h("label.query.padded", "Query", query), box, footer),
    h(".side", card("Result", tools, result), timing.element),
  ];
}
