// Numbers as people read them.

export const MISSING = "–";
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Three significant digits, or all of a whole part that is longer. */
export function figure(value) {
  if (!Number.isFinite(value)) return MISSING;
  const size = Math.abs(value);
  if (size >= 1e7 || (size > 0 && size < 1e-3)) return value.toExponential(2);
  return size >= 100 ? count(Math.round(value)) : String(Number(value.toPrecision(3)));
}

/** An element, or a mean of some, in no more digits than its dtype has. */
export function precise(value, dtype) {
  const digits = { float16: 4, bfloat16: 3, float32: 7 }[dtype] ?? 17;
  return String(Number(value.toPrecision(digits)));
}

export const rate = (value, unit) => `${value < 0.01 ? "<0.01" : figure(value)} ${unit}`;

export function byteScale(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), BYTE_UNITS.length - 1);
  return { divisor: 1024 ** power, unit: BYTE_UNITS[power] };
}

export function bytes(value) {
  const { divisor, unit } = byteScale(value);
  return `${figure(value / divisor)} ${unit}`;
}

export function duration(ms) {
  if (!Number.isFinite(ms)) return MISSING;
  if (ms === 0) return "0 s";
  if (ms < 1) return `${figure(ms * 1000)} µs`;
  return ms < 1000 ? `${figure(ms)} ms` : ms < 60000 ? `${figure(ms / 1000)} s` : span(ms / 1000);
}

/** In its two largest units. */
export function span(seconds) {
  const whole = Math.round(seconds);
  const parts = [
    [Math.floor(whole / 86400), "d"],
    [Math.floor(whole / 3600) % 24, "h"],
    [Math.floor(whole / 60) % 60, "min"],
    [whole % 60, "s"],
  ];
  const first = parts.findIndex(([value]) => value > 0);
  const shown = parts.slice(first, first + 2).filter(([value]) => value > 0);
  return shown.map((part) => part.join(" ")).join(" ") || "0 s";
}

export function percent(fraction) {
  return fraction > 0 && fraction < 0.01 ? "<1%" : `${Math.round(fraction * 100)}%`;
}

const dimensions = (shape) => shape.map(count).join(" × ") || "scalar";

export const arrayFacts = (array) =>
  [array.dtype, dimensions(array.shape), array.bytes && bytes(array.bytes)]
    .filter(Boolean)
    .join(" · ");

/** The time if it is today, else the date. */
export function moment(when) {
  const date = new Date(when);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString("en-GB")
    : date.toLocaleDateString("en-GB", { day: "numeric", month: "short" });
}
