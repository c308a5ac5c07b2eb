// Values as text. Times come in microseconds.

const COUNT = new Intl.NumberFormat("en");

export const count = (number) => COUNT.format(number);

export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (part, whole) => `${(100 * part) / whole}%`;

/** An amount stays a string throughout: a double would round it. */
export function amount(decimal) {
  const [whole, fraction] = decimal.split(".");
  return count(BigInt(whole)) + (fraction ? `.${fraction}` : "");
}

export function asset(decimal, name) {
  return `${amount(decimal)} ${name === "token" && decimal !== "1" ? "tokens" : name}`;
}

export function duration(micros) {
  const ms = micros / 1000;
  if (ms < 10) return `${ms.toFixed(1)} ms`;
  return ms < 10_000 ? `${count(Math.round(ms))} ms` : `${count(Math.round(ms / 1000))} s`;
}

export const clock = (micros) => new Date(micros / 1000).toLocaleTimeString("en-GB");

export function date(micros) {
  return new Date(micros / 1000).toLocaleString("en-GB", {
    dateStyle: "medium",
    timeStyle: "long",
  });
}

export const short = (text, head = 6) => `${text.slice(0, head)}…${text.slice(-4)}`;

export function sentence(code) {
  return code[0].toUpperCase() + code.slice(1).replaceAll("_", " ");
}
