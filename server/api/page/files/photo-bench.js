// Sends the chosen photo whenever it or an option changes, and shows what comes back.

import { addSample, currentPhoto, openAlbum, pickPhotos } from "./album.js";
import { request } from "./api.js";
import { announce, fill, h } from "./dom.js";
import { size } from "./format.js";
import { optionControls } from "./options.js";
import { TASKS } from "./tasks.js";
import { timingCard } from "./timing.js";
import {
  button,
  card,
  download,
  emptyState,
  failureNotice,
  takingTurns,
  urlOf,
  waiting,
} from "./widgets.js";

export function photoBench({ path, task, signal, onCall }) {
  const { options, view, format } = TASKS[task];
  const nextRun = takingTurns(signal);
  const nextResult = takingTurns(signal);
  const controls = optionControls(options, run);
  const timing = timingCard();
  const stage = h(".stage");
  const findings = h(".findings");
  const caption = h(".caption");
  const strip = openAlbum(run, signal);
  const footer = h("footer", button("Add photos", pickPhotos), strip, caption);

  function invite() {
    const sample = () => addSample().catch(showFailure);
    const choices = [
      button("Choose photos", pickPhotos, "primary"),
      button("Try a sample", sample),
    ];
    const hint = h("p", "Or paste one. JPEG, PNG, WebP and more; it goes only to this server.");
    fill(stage, h(".dropzone", emptyState("Drop a photo here", hint, h(".actions", choices))));
  }

  function showFailure(failure) {
    fill(stage, failureNotice("That did not work", failure));
    fill(findings);
    fill(caption);
    timing.clear();
  }

  async function send(photo, call, running) {
    const post = (target) => request(target, { method: "POST", body: photo.file, signal: running });
    const reply = await post(call.path);
    const present = await view({ photo, reply, ask: (query) => post(`${path}/${task}?${query}`) });
    if (running.aborted) return;
    const url = urlOf(reply.body, nextResult());
    const { picture, list, summary } = present(url);
    const stem = photo.file.name.replace(/\.[^.]*$/, "");
    fill(stage, picture);
    fill(findings, list);
    fill(
      caption,
      h("span.quiet", `${summary} · ${size(reply.body.size)}`),
      download(url, `${stem}-${call.output ?? `${task}.json`}`),
    );
    timing.show(reply);
    announce(`Done: ${summary}`);
  }

  async function run() {
    const photo = currentPhoto();
    const query = controls.query();
    const call = {
      path: `${path}/${task}?${query}`.replace(/\?$/, ""),
      file: photo?.file.name ?? "photo.jpg",
      output: format && `${task}.${query.get("format") ?? format}`,
    };
    onCall(call);
    footer.hidden = !photo;
    if (!photo) return invite();

    const running = nextRun();
    if (stage.contains(document.activeElement)) footer.firstChild.focus();
    if (!stage.querySelector(".frame")) fill(stage, waiting("Working…"));
    stage.ariaBusy = true;
    await send(photo, call, running).catch((failure) => running.aborted || showFailure(failure));
    if (!running.aborted) stage.ariaBusy = false;
  }

  run();
  const settings = options.length > 0 && card("Options", null, h(".options", controls.elements));
  return [h(".card.easel", stage, footer), h(".side", findings, settings, timing.element)];
}
