import { type Fields, fieldsOf, isMapping, itemsOf, valueAt } from "../../collections/fields.ts";
import { setMember } from "../../documents/document.ts";

type Entry = [string, unknown];

export interface ConversionContext {
  /** Something that behaves differently afterwards, or could not be carried over. */
  note(message: string): void;
  /** Keep deprecated fields that still work, because their text is shared through an anchor. */
  minimal: boolean;
}

/** Changes a copy of an object in place; or says why it cannot be converted. */
export type Conversion = (object: Fields, context: ConversionContext) => string | undefined;

/** The map at a path, or a throw-away one. */
export function mapAt(root: unknown, ...path: string[]): Fields {
  return fieldsOf(valueAt(root, ...path));
}

export function mapsIn(list: unknown): Fields[] {
  return itemsOf(list).filter(isMapping);
}

const FORMER_KEYS = new WeakMap<Fields, Map<string, string>>();

/** Puts one member where the first of the `old` keys was, and drops them all. */
export function replace(map: Fields, old: readonly string[], key: string, value: unknown): void {
  const former = Object.keys(map).find((one) => old.includes(one));
  if (former !== undefined) FORMER_KEYS.set(map, new Map(FORMER_KEYS.get(map)).set(key, former));
  refill(map, (entries) =>
    entries.flatMap((entry): Entry[] => (entry[0] === former ? [[key, value]] : old.includes(entry[0]) ? [] : [entry])),
  );
}

/** The key whose place, and whose comments, each member of a converted map has taken. */
export function formerKeys(map: Fields): ReadonlyMap<string, string> {
  return FORMER_KEYS.get(map) ?? new Map();
}

/** Sets a member. A new one goes after the key `after`, or first if that is not there. */
export function insert(map: Fields, after: string | undefined, key: string, value: unknown): void {
  if (key in map) map[key] = value;
  else refill(map, (entries) => entries.toSpliced(entries.findIndex(([one]) => one === after) + 1, 0, [key, value]));
}

function refill(map: Fields, change: (entries: Entry[]) => Entry[]): void {
  const entries = change(Object.entries(map));
  for (const key of Object.keys(map)) delete map[key];
  for (const [key, value] of entries) if (value !== undefined) setMember(map, key, value);
}

export function defined(members: Fields): Fields {
  return Object.fromEntries(Object.entries(members).filter(([, value]) => value !== undefined));
}
