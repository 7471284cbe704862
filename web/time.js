// Times as users type and read them. All are UTC, and a number is seconds since 1970.

/** @type {Record<string, number>} */
const UNITS = { y: 31_557_600, d: 86_400, h: 3600, m: 60, s: 1 };
const DISTANCE = /^(?:-\s*(\d+\s*[dhms])|(\d+\s*[dhms])\s+ago)$/;
const CALENDAR = /^(\d{4}-\d\d-\d\d)(?:[t ](\d\d:\d\d)(:\d\d)?(\.\d+)?)?\s*(?:z|utc|([+-]\d\d:\d\d))?$/;
const TIME_OF_DAY = /^\d\d:\d\d/;
const SINCE_1970 = /^\d{9,10}(\.\d+)?$/;
/** The Date header has whole seconds, and takes time to arrive. */
const LEAST_SKEW = 3;

export const TIME_FORMS = "-90m, 14:05 or 2026-03-01 14:05:30, in UTC";

let skew = 0;

/** A browser's clock may be wrong, and the archive goes by the daemon's. @param {string | null} date of a reply */
export function setClock(date) {
  const difference = (Date.parse(date ?? "") - Date.now()) / 1000;
  skew = Math.abs(difference) > LEAST_SKEW ? difference : 0;
}

export const now = () => Date.now() / 1000 + skew;

/** As links and the API have it, to the microsecond. @param {number} time */
export function exactTime(time) {
  const microseconds = Math.round(time * 1e6);
  const whole = new Date(Math.floor(microseconds / 1e6) * 1000).toISOString().slice(0, 19);
  const fraction = microseconds % 1e6;
  return `${whole}${fraction ? `.${String(fraction).padStart(6, "0")}` : ""}Z`;
}

/** @param {number} time */
export const utc = (time) => `${exactTime(time).slice(0, 19).replace("T", " ")} UTC`;

/** @param {number} time */
export const timeOfDay = (time) => exactTime(time).slice(11, 19);

/** In its largest unit. @param {number} seconds */
export function duration(seconds) {
  const [unit, size] = Object.entries(UNITS).find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(Math.max(0, seconds) / size)}${unit}`;
}

/** @param {string} text such as 90m */
export const secondsIn = (text) => Number.parseInt(text, 10) * UNITS[text.slice(-1)];

/** @param {string} text */
function parseCalendar(text) {
  const [, day, minute = "00:00", second = ":00", fraction = "", zone = "Z"] = text.match(CALENDAR) ?? [];
  const time = Date.parse(`${day}T${minute}${second}${zone}`) / 1000;
  // Browsers take 30 February for a day in March.
  const isADay = time >= 0 && new Date(day).toISOString().startsWith(day);
  return isADay ? time + Number(`0${fraction}`) : undefined;
}

/** @param {string} typed @param {number} present what a distance is counted from @returns {number | undefined} */
export function parseTime(typed, present = now()) {
  const text = typed
    .trim()
    .toLowerCase()
    .replace(/(^| )(\d:)/, (_, space, hour) => `${space}0${hour}`);
  const distance = text.match(DISTANCE);
  if (distance) return Math.max(0, Math.floor(present) - secondsIn(distance[1] ?? distance[2]));
  if (SINCE_1970.test(text)) return Number(text);
  if (!TIME_OF_DAY.test(text)) return parseCalendar(text);
  const today = parseCalendar(`${exactTime(present).slice(0, 10)} ${text}`);
  return today && today > present ? today - UNITS.d : today;
}

/** The two clocks may differ a little. @param {string} typed */
export const isPast = (typed) => Number(parseTime(typed)) <= now() + LEAST_SKEW;

/** A time that means the same tomorrow, or "" for the present. What is no time stays as it is. @param {string} typed */
export function fixedTime(typed) {
  if (/^\s*(now)?\s*$/i.test(typed)) return "";
  const time = parseTime(typed);
  return time === undefined ? typed : exactTime(time);
}
