// Times as the reader sees and types them: the time of day where the recording has a clock, and else the time elapsed.

import { clock } from "../static/common.js";

const DAY_S = 86400;

/** The time of day at the night's time 0, by the clock that holds at `time`. Null where there is no clock. */
export const originAt = (night, time) => (night.clocks.findLast(([from]) => from <= time) ?? night.clocks[0])?.[1] ?? null;

/** To a tenth of a second. */
export function timeText(night, time) {
  const origin = originAt(night, time);
  const tenths = Math.round((time + (origin ?? 0)) * 10);
  const whole = Math.floor(tenths / 10);
  return `${clock.text(whole, origin === null ? null : 0)}.${tenths - 10 * whole}`;
}

export function lengthText(seconds) {
  const [whole, minutes] = [Math.round(seconds), Math.floor(Math.round(seconds) / 60)];
  const two = (value) => String(value).padStart(2, "0");
  return whole < 60 ? `${whole} s` : minutes < 60 ? `${minutes} min ${two(whole % 60)} s` : `${Math.floor(minutes / 60)} h ${two(minutes % 60)} min`;
}

export const scoreText = (score) => (score < 0.01 ? score.toPrecision(1) : score < 0.99 ? score.toFixed(2) : score <= 0.9999 ? score.toFixed(4) : "over 0.9999");

/**
 * The time in the night that was typed: 23:58:04.5 or 23:58 by the clock; without a clock, 1:02:03 or 62:03 elapsed;
 * and either way, a plain number of seconds. Of several days with that time, it takes the one nearest to `near`,
 * or with `after`, the first from there on.
 */
export function parseTime(night, text, near, { after = false } = {}) {
  const match = /^(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d*)?)\s*s?$/.exec(text.trim());
  const origin = originAt(night, near);
  const example = origin === null ? "1:02:03, or 3723 for seconds" : "23:58:04, or 3723 for seconds into the recording";
  const refuse = () => {
    throw new Error(`“${text}” is no time; type it like ${example}`);
  };
  if (!match) refuse();
  let [hours, minutes, seconds] = match.slice(1).map((part) => (part === undefined ? null : Number(part.replace(",", "."))));
  if (minutes === null) return seconds;
  if (origin !== null && hours === null) [hours, minutes, seconds] = Number.isInteger(seconds) ? [minutes, seconds, 0] : refuse();
  if (seconds >= 60 || (hours !== null && minutes >= 60) || (origin !== null && hours > 24)) refuse();
  const typed = 3600 * hours + 60 * minutes + seconds;
  if (origin === null) return typed;

  const nearest = typed - origin + DAY_S * Math.round((near - typed + origin) / DAY_S);
  const days = [nearest, nearest + DAY_S, nearest - DAY_S].map((time) => time + origin - originAt(night, time));
  const inside = days.filter((time) => time > -1 && time < night.duration + 1);
  return (after ? inside.find((time) => time > near) : undefined) ?? inside[0] ?? nearest;
}
