// Numbers, sizes and times as text. The page is in English, so its numbers are too.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** 1234567 is "1,234,567". */
export const count = (n) => whole.format(n);

/** 1234567 is "1.23M". */
export const compact = (n) => short.format(n);

/** 2 and "key" are "2 keys". */
export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

/** A rate has one decimal while it is small. */
export const rate = (n) => (n < 10 ? String(Math.round(n * 10) / 10) : count(n));

/** A share that is neither none nor all never reads as 0% or 100%. */
export function percent(part, total) {
  const share = total > 0 ? (100 * part) / total : 0;
  if (share > 0 && share < 1) return "<1%";
  if (share > 99 && share < 100) return ">99%";
  return `${Math.round(share)}%`;
}

/** 1536 is "1.5 KiB". It never has four digits, so 1,000 KiB is "0.98 MiB". */
export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; n >= 1000 && unit < units.length - 1; unit++) n /= 1024;
  return `${n < 1 ? Number(n.toFixed(2)) : threeDigits.format(n)} ${units[unit]}`;
}

/** A wait, given in microseconds: 1500 is "1.5 ms". */
export function micros(us) {
  if (us < 999.5) return `${count(us)} µs`;
  if (us < 999_500) return `${threeDigits.format(us / 1000)} ms`;
  return `${threeDigits.format(us / 1e6)} s`;
}

const UNITS = [["y", 365 * 86400], ["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

/** Splits whole seconds into the largest unit that fits and the one after it. */
function twoUnits(seconds) {
  const first = UNITS.findIndex(([, size]) => seconds >= size || size === 1);
  return UNITS.slice(first, first + 2).map(([unit, size]) => {
    const n = Math.floor(seconds / size);
    seconds -= n * size;
    return { n, unit };
  });
}

/** A length of time, given in milliseconds: 5400000 is "1 h 30 min", and 3600000 is "1 h". */
export function duration(ms) {
  if (ms < 1000) return `${count(ms)} ms`;
  if (ms < 10_000) return `${threeDigits.format(ms / 1000)} s`;
  const parts = twoUnits(Math.floor(ms / 1000)).filter(({ n }) => n > 0);
  return parts.map(({ n, unit }) => `${count(n)} ${unit}`).join(" ");
}

/** Time that is left, in a form that keeps its width as it runs down: "4 min 05 s". */
export function remaining(ms) {
  const parts = twoUnits(Math.ceil(ms / 1000));
  return parts.map(({ n, unit }, i) => `${i === 0 ? count(n) : String(n).padStart(2, "0")} ${unit}`).join(" ");
}

/** Time that has passed, roughly: "4 min ago". */
export function ago(ms) {
  const [{ n, unit }] = twoUnits(Math.max(0, Math.floor(ms / 1000)));
  return n === 0 ? "just now" : `${count(n)} ${unit} ago`;
}

const hms = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const timeOnly = new Intl.DateTimeFormat("en-GB", hms);
const dateAndTime = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", ...hms, timeZoneName: "short" });

/** The time of day of Unix milliseconds, in the browser's zone. */
export const timeOfDay = (ms) => timeOnly.format(ms);

/** The date and time of Unix milliseconds. A deadline may be later than any date that JavaScript has. */
export function moment(ms) {
  return Number.isNaN(new Date(ms).getTime()) ? "the far future" : dateAndTime.format(ms);
}
