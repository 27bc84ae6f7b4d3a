// The API key, and the dialog that asks for it.

import { byId, fill } from "./dom.js";

const dialog = byId("key-dialog");
let key = "";
let asking = null;
let declined = false;

/** A browser may refuse storage, and the key then lasts until a reload. */
function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null;
  }
}

function ask(refusal) {
  fill(byId("key-refusal"), refusal);
  byId("key-button").hidden = false;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      declined = dialog.returnValue !== "use";
      if (!declined) key = byId("key").value.trim();
      withStorage((storage) => storage.setItem("inferd-key", key));
      byId("key").value = "";
      asking = null;
      resolve(!declined);
    };
  });
}

export const currentKey = () => key;

/** Resolves to whether there is another key to try. Requests that fail together share a prompt. */
export function replaceKey(refused) {
  if (refused !== key) return true;
  if (!declined) asking ??= ask(refused && "The server did not accept that key.");
  return asking ?? false;
}

export function startKeys(onChange) {
  key = withStorage((storage) => storage.getItem("inferd-key")) ?? "";
  byId("key-cancel").onclick = () => dialog.close();
  byId("key-button").hidden = !key;
  byId("key-button").onclick = async () => {
    asking = ask("");
    if (await asking) onChange();
  };
}
