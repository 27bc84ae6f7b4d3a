// Shows the call that the bench makes, in the language that was last chosen.

import { fill, h } from "./dom.js";
import { currentKey } from "./key.js";
import { WRITERS } from "./snippets.js";
import { card, copyButton, scroller, segmented } from "./widgets.js";

const QUOTED = /("(?:[^"\\\n]|\\.)*"|'[^'\n]*'|https?:\S+)/;

let language = "curl";

const highlighted = (code) =>
  code.split(QUOTED).map((text, i) => h(i % 2 ? "span.string" : "span", text));

export function snippetCard() {
  const code = scroller("pre.code", "Code for this call");
  let call = null;

  function show(latest) {
    call = latest;
    const url = new URL(call.path, location.href).href;
    fill(code, highlighted(WRITERS[language]({ ...call, url, keyed: Boolean(currentKey()) })));
  }

  function choose(name) {
    language = name;
    if (call) show(call);
  }

  const names = Object.fromEntries(Object.keys(WRITERS).map((name) => [name, name]));
  const tools = h(".actions", segmented("Language", names, language, choose), copyButton(code));
  return { element: card("The same call", tools, code), show };
}
