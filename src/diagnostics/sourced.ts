import type { Locate } from "./source.ts";

/** A value that knows where it is written. For a generated object, that is the part of the spec that it comes from. */
export interface Sourced<T> {
  object: T;
  locate: Locate;
}

/** For what has no file, such as a live object. */
export function unsourced<T>(object: T): Sourced<T> {
  return { object, locate: () => undefined };
}
