// What can be done with a photo: each task's options, and the view of its result.

import {
  viewClasses,
  viewDepth,
  viewEmbedding,
  viewLines,
  viewObjects,
  viewPicture,
  viewSegments,
} from "./views.js";

// An option is sent only if it is not `usual`, and only if the option that it `needs` is on.
const FORMATS = { png: "PNG", webp: "WebP", jpeg: "JPEG" };
const format = { name: "format", label: "Format", kind: "choice", usual: "png", choices: FORMATS };
const matting = [
  format,
  { name: "refine", label: "Refine the edge", kind: "toggle", usual: false },
  { name: "crop", label: "Crop to the subject", kind: "toggle", usual: false },
  { name: "padding", label: "Padding", kind: "number", usual: "0", min: 0, needs: "crop" },
];
const background = { name: "background", label: "Background", kind: "colour", usual: "" };
const top = { name: "top", label: "Classes to list", kind: "number", usual: "5", min: 1, max: 100 };
const share = (name, label) => ({
  name,
  label,
  kind: "number",
  usual: "",
  min: 0,
  max: 1,
  step: 0.05,
});
const normalize = { name: "normalize", label: "Scale to length 1", kind: "toggle", usual: false };
const columns = { name: "columns", label: "Follow columns", kind: "toggle", usual: true };
const classes = { name: "classes", label: "Only these classes", kind: "text", usual: "" };

export const TASKS = {
  cutout: { title: "Cut out", options: [...matting, background], view: viewPicture, format: "png" },
  mask: { title: "Mask", options: matting, view: viewPicture, format: "png" },
  classify: { title: "Classify", options: [top], view: viewClasses },
  detect: {
    title: "Detect",
    options: [share("threshold", "Least score"), share("iou", "Most overlap"), classes],
    view: viewObjects,
  },
  segment: { title: "Segment", options: [], view: viewSegments, format: "png" },
  embed: { title: "Embed", options: [normalize], view: viewEmbedding },
  depth: { title: "Depth", options: [], view: viewDepth, format: "png" },
  transform: { title: "Transform", options: [format], view: viewPicture, format: "png" },
  ocr: {
    title: "Read text",
    options: [share("threshold", "Least score"), columns],
    view: viewLines,
  },
};
