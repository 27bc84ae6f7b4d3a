// The controls for a task's options.

import { h } from "./dom.js";
import { segmented } from "./widgets.js";

const SWATCHES = { "": "Transparent", ffffff: "White", 111111: "Black" };

const CONTROLS = {
  choice: ({ label, choices, usual }, set) =>
    h(".option", h("span", label), segmented(label, choices, usual, set)),

  toggle({ label, usual }, set) {
    const onchange = ({ target }) => set(target.checked);
    return h(
      "label.option",
      label,
      h("input.switch", { type: "checkbox", role: "switch", checked: usual, onchange }),
    );
  },

  number({ label, usual, min, max, step }, set) {
    const onchange = ({ target }) => set(target.value);
    const limits = { min, max, step, placeholder: usual || "auto" };
    return h(
      "label.option",
      label,
      h("input", { type: "number", value: usual, ...limits, onchange }),
    );
  },

  text({ label }, set) {
    const onchange = ({ target }) => set(target.value);
    return h("label.option", label, h("input", { type: "text", placeholder: "all", onchange }));
  },

  colour({ name, label }, set) {
    const swatches = ["", "ffffff", "111111"].map((value) =>
      h(value ? "input.swatch" : "input.swatch.chequered", {
        type: "radio",
        name,
        checked: !value,
        "aria-label": SWATCHES[value],
        style: value ? { background: `#${value}` } : {},
        onchange: () => set(value),
      }),
    );
    const other = h("input.swatch", {
      type: "color",
      value: "#ffd166",
      "aria-label": "Another colour",
      onchange() {
        for (const swatch of swatches) swatch.checked = false;
        set(other.value.slice(1));
      },
    });
    const group = { role: "group", "aria-label": label };
    return h(".option", h("span", label), h(".swatches", group, swatches, other));
  },
};

/** Returns the controls, and a function that gives their values as a query. */
export function optionControls(options, onChange) {
  const values = Object.fromEntries(options.map(({ name, usual }) => [name, usual]));
  const applies = ({ needs }) => !needs || values[needs];
  const reveal = () => {
    for (const [i, option] of options.entries()) elements[i].hidden = !applies(option);
  };
  const elements = options.map((option) =>
    CONTROLS[option.kind](option, (value) => {
      values[option.name] = value;
      reveal();
      onChange();
    }),
  );
  reveal();

  const isSet = (option) => applies(option) && ![option.usual, ""].includes(values[option.name]);
  const query = () =>
    new URLSearchParams(options.filter(isSet).map(({ name }) => [name, values[name]]));
  return { elements, query };
}
