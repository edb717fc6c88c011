export const count = (number: number, noun: string, plural = `${noun}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? noun : plural}`;

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.max(1, Math.round(seconds))} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return `${Math.round(seconds / 3600)} hours`;
}

export const when = (moment: string) =>
  new Date(moment).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

interface Interval {
  value: number | null;
  low: number | null;
  high: number | null;
}

export function interval({ low, high }: Interval, digits: number): string {
  if (low === null || high === null) return "too few cases for an interval";
  return `${low.toFixed(digits)} to ${high.toFixed(digits)}`;
}

export const shownKey = (key: string) =>
  key
    .replace(/(^|\+)(\p{L})$/u, (_, plus, letter) => plus + letter.toUpperCase())
    .replace("Arrow", "");
