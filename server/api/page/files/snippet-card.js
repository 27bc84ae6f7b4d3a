// Shows the call that the bench makes, in the language that was last chosen.

import { announce, fill, h } from "./dom.js";
import { currentKey } from "./key.js";
import { WRITERS } from "./snippets.js";
import { button, card, scroller, segmented } from "./widgets.js";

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

  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent);
    } catch {
      // Browsers keep the clipboard from pages on plain HTTP, unless they are local.
      getSelection().selectAllChildren(code);
      if (!document.execCommand("copy")) return;
    }
    announce("Copied");
    fill(copy, "Copied");
    setTimeout(() => fill(copy, "Copy"), 1500);
  });

  const names = Object.fromEntries(Object.keys(WRITERS).map((name) => [name, name]));
  const tools = h(".actions", segmented("Language", names, language, choose), copy);
  return { element: card("The same call", tools, code), show };
}
