// The photos that were dropped, pasted or chosen. They stay when the model changes.

import { request } from "./api.js";
import { byId, fill, h } from "./dom.js";
import { button } from "./widgets.js";

const MOST_PHOTOS = 24;

const photos = [];
let current = null;
let listener = null;

/** Its width is 0 if the browser cannot show it, though the server may still read it. */
async function open(file) {
  const image = new Image();
  image.src = URL.createObjectURL(file);
  await image.decode().catch(() => {});
  return { file, url: image.src, width: image.naturalWidth, height: image.naturalHeight };
}

function choose(photo) {
  current = photo;
  listener?.();
}

async function add(files) {
  const added = await Promise.all([...files].slice(0, MOST_PHOTOS).map(open));
  photos.unshift(...added);
  for (const { url } of photos.splice(MOST_PHOTOS)) URL.revokeObjectURL(url);
  if (added.length) choose(added[0]);
}

export async function addSample() {
  const { body } = await request("page/product.jpg");
  await add([new File([body], "product.jpg")]);
}

export function pickPhotos() {
  const accept = "image/*,.heic,.avif,.tif,.tiff";
  const input = h("input", {
    type: "file",
    multiple: true,
    accept,
    onchange: () => add(input.files),
  });
  input.click();
}

export const currentPhoto = () => current;

function thumbnail(photo) {
  const face = photo.width ? h("img", { src: photo.url, alt: "" }) : "?";
  const element = button(face, () => choose(photo), "thumbnail");
  element.ariaLabel = element.title = photo.file.name;
  element.ariaPressed = photo === current;
  return element;
}

/** Takes photos until `signal` ends. Returns the strip of thumbnails. */
export function openAlbum(onChoose, signal) {
  const strip = h(".strip");
  const draw = () => {
    const hadFocus = strip.contains(document.activeElement);
    fill(strip, photos.map(thumbnail));
    if (hadFocus) strip.children[photos.indexOf(current)].focus();
  };
  listener = () => {
    if (signal.aborted) return;
    draw();
    onChoose();
  };

  const onFiles = (type, handle) => {
    const filtered = (event) => {
      const transfer = event.dataTransfer ?? event.clipboardData;
      if (byId("models").hidden || !transfer?.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      handle?.(transfer.files);
    };
    document.addEventListener(type, filtered, { signal });
  };
  onFiles("dragover");
  onFiles("dragleave");
  onFiles("drop", add);
  onFiles("paste", add);
  draw();
  return strip;
}
