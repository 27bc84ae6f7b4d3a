// Numbers, as people like to read them.

const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const rounded = (value) => threeDigits.format(value);
export const whole = (value) => Math.round(value).toLocaleString("en");
export const percent = (share) => `${(100 * share).toFixed(1)}%`;
export const counted = (count, one, many = `${one}s`) =>
  `${whole(count)} ${count === 1 ? one : many}`;
export const shapeText = (shape) => `[${shape.join(", ")}]`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function duration(ms) {
  return ms >= 1000 ? `${rounded(ms / 1000)} s` : `${rounded(Number(ms.toFixed(3)))} ms`;
}

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${rounded(bytes / 1024 ** power)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
