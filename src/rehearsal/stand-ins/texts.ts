import { isMapping } from "../../collections/fields.ts";

/** A copy of plain data with every text in it changed. */
export function mapTexts<T>(value: T, change: (text: string) => string): T {
  const visit = (inner: unknown): unknown => {
    if (typeof inner === "string") return change(inner);
    if (Array.isArray(inner)) return inner.map(visit);
    return isMapping(inner)
      ? Object.fromEntries(Object.entries(inner).map(([key, member]) => [key, visit(member)]))
      : inner;
  };
  // Texts stay texts, and all else keeps its shape.
  return visit(value) as T;
}

/** The distinct matches of a global pattern in all its texts. */
export function matchesIn(value: unknown, pattern: RegExp): string[] {
  const found = new Set<string>();
  mapTexts(value, (text) => {
    for (const match of text.match(pattern) ?? []) found.add(match);
    return text;
  });
  return [...found];
}
