// Builds elements. A string is always text, and never markup.

const isShown = (child) => Boolean(child) || child === 0;

function build(element, classes, children) {
  if (classes.length) element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") restyle(element, value);
    else if (isShown(value) || value === "")
      element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

/** h("a.button", {href, onclick}, "text", [more]). Children that are false or absent are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, children);
}

export function svg(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isShown));
  return element;
}

/** The Content-Security-Policy forbids the style attribute, but not this. */
export function restyle(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, value);
}

export const byId = (id) => document.getElementById(id);

/** Tells a screen reader. */
export const announce = (text) => fill(byId("announcer"), text);
