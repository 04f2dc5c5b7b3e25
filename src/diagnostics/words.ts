import { withoutUrlCredentials } from "./url-credentials.ts";

/** `a, b or c`. */
export function listed(words: readonly string[], conjunction: "and" | "or" = "or"): string {
  return words.length < 2 ? words.join("") : `${words.slice(0, -1).join(", ")} ${conjunction} ${words.at(-1)}`;
}

/** A user's value in a message: quoted, on one line, and short. */
export function quoted(value: string): string {
  const shown = withoutUrlCredentials(value);
  return JSON.stringify(shown.length > 80 ? `${shown.slice(0, 77)}…` : shown);
}

export function counted(count: number, noun: string): string {
  return `${count} ${count === 1 ? noun : `${noun}s`}`;
}

/** The first of some things, and how many more there are. */
export function firstOf(things: readonly string[]): string {
  return `${things[0]}${andMore(things)}`;
}

/** What follows the name of the first of these things. */
export function andMore({ length }: readonly unknown[]): string {
  return length > 1 ? ` (and ${length - 1} more)` : "";
}
