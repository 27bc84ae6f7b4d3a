// Small parts that several views use.

import { announce, fill, h } from "./dom.js";

let groups = 0;

/** `tone` is good, busy, bad or idle. */
export const badge = (tone, text) => h(`span.badge.${tone}`, text);

export const button = (label, onclick, kind = "plain") =>
  h(`button.${kind}`, { type: "button", onclick }, label);

export function copyButton(source) {
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(source.textContent);
    } catch {
      // Browsers keep the clipboard from pages on plain HTTP, unless they are local.
      getSelection().selectAllChildren(source);
      if (!document.execCommand("copy")) return;
    }
    announce("Copied");
    fill(copy, "Copied");
    setTimeout(() => fill(copy, "Copy"), 1500);
  });
  return copy;
}

export const card = (title, tools, ...body) =>
  h("section.card", h("header", h("h2", title), tools), body);

export const emptyState = (title, ...body) => h(".empty", h("h2", title), body);

export const waiting = (text) => h(".empty", h(".spinner"), h("p", text));

export const notice = (tone, title, ...body) => h(`.notice.${tone}`, h("strong", title), body);

export function failureNotice(title, { message, status, requestId }) {
  const detail = [status && `HTTP ${status}`, requestId && `request ${requestId}`].filter(Boolean);
  const body = [h("p", message), detail.length > 0 && h("small", detail.join(" · "))];
  return h(".notice.bad", { role: "alert" }, h("strong", title), body);
}

/** Radio buttons that look like tabs. `choices` maps values to labels. */
export function segmented(label, choices, chosen, onChoose) {
  const name = `group-${groups++}`;
  const choice = ([value, text]) => {
    const onchange = () => onChoose(value);
    const input = h("input", { type: "radio", name, checked: value === chosen, onchange });
    return h("label", input, h("span", text));
  };
  const group = { role: "radiogroup", "aria-label": label };
  return h(".segmented", group, Object.entries(choices).map(choice));
}

/** What scrolls must be within the keyboard's reach. */
export const scroller = (selector, label, ...body) =>
  h(`${selector}.scroller`, { tabindex: 0, role: "group", "aria-label": label }, body);

export function table(label, headings, rows) {
  const row = (tag, cells) =>
    h(
      "tr",
      cells.map((cell) => h(tag, cell)),
    );
  const body = h(
    "tbody",
    rows.map((cells) => row("td", cells)),
  );
  return scroller("div", label, h("table", h("thead", row("th", headings)), body));
}

/** Each row is {label, text, share, colour}. */
export function bars(rows) {
  const bar = ({ label, text, share, colour = "var(--accent)" }) => {
    const style = { "--share": Math.min(Math.max(share, 0), 1) || 0, "--colour": colour };
    return h("li", { style }, h("span.label", label), h("span.figure", text), h("span.track"));
  };
  return h("ol.bars", rows.map(bar));
}

/** For an address that shows `blob` until `signal` ends. */
export function urlOf(blob, signal) {
  const url = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(url));
  return url;
}

export const download = (href, name) => h("a.button", { href, download: name }, "Download");

/** Returns a function that ends the signal that it gave before, and gives a new one. */
export function takingTurns(outer) {
  let current;
  outer?.addEventListener("abort", () => current?.abort());
  return () => {
    current?.abort();
    current = new AbortController();
    return current.signal;
  };
}
