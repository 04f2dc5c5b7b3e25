import { isDeepStrictEqual } from "node:util";
import { type Fields, isMapping } from "../../../collections/fields.ts";
import { ENV_REVISION_ANNOTATION, SECRETS_DIGEST_ANNOTATION } from "../../../kubernetes/labels.ts";

/** One field that differs. `undefined` on a side means that the field is absent there. */
export interface Difference {
  path: string;
  before: unknown;
  after: unknown;
}

const MAX_LINES = 12;
const MAX_VALUE = 80;

/**
 * With `stated`, only what `after` states is compared, since a live object also holds defaults and others' fields.
 * With `all`, what only `before` has counts too.
 */
export function differences(before: unknown, after: unknown, scope: "stated" | "all"): Difference[] {
  const found: Difference[] = [];
  const visit = (old: unknown, next: unknown, path: string): void => {
    if (old === next || (scope === "stated" && (next === undefined || next === null))) return;
    // A pod template's annotations go one by one, since some of them are never shown.
    if (next === undefined && path.endsWith("template.metadata.annotations")) visit(old, {}, path);
    else if (isMapping(next) && (isMapping(old) || old === undefined)) {
      const keys = scope === "all" ? new Set([...Object.keys(old ?? {}), ...Object.keys(next)]) : Object.keys(next);
      for (const key of keys) visit(old?.[key], next[key], path ? `${path}.${key}` : key);
    } else if (Array.isArray(next) && Array.isArray(old) && hasNames(old) && hasNames(next)) {
      const names = new Set([...(scope === "all" ? old : []), ...next].map(({ name }) => name));
      const named = (list: Fields[], name: unknown): unknown => list.find((item) => item.name === name);
      for (const name of names) visit(named(old, name), named(next, name), `${path}[${name}]`);
    } else if (Array.isArray(next) && Array.isArray(old) && old.length === next.length) {
      for (const [index, item] of next.entries()) visit(old[index], item, `${path}[${index}]`);
    } else if (!isDeepStrictEqual(old, next)) {
      found.push({ path, before: old, after: next });
    }
  };
  visit(before, after, "");
  return found;
}

/** A line for each difference. With `hidden`, the lines name the fields and show no value. */
export function describeDifferences(found: readonly Difference[], values: "shown" | "hidden"): string[] {
  const lines = found.slice(0, MAX_LINES).map(({ path, before, after }) => {
    if (path.endsWith(ENV_REVISION_ANNOTATION))
      return "a Secret or ConfigMap that it reads: changed, so its pods restart";
    if (path.endsWith(SECRETS_DIGEST_ANNOTATION)) return `${path}: removed, with the old ReplicaSets that hold it`;
    if (values === "shown") return `${path}: ${show(before)} -> ${show(after)}`;
    return `${path}: ${before === undefined ? "added" : after === undefined ? "removed" : "changed"}`;
  });
  return found.length > MAX_LINES ? [...lines, `and ${found.length - MAX_LINES} more`] : lines;
}

function show(value: unknown): string {
  const text = JSON.stringify(value) ?? "(none)";
  return text.length > MAX_VALUE ? `${text.slice(0, MAX_VALUE)}...` : text;
}

function hasNames(list: unknown[]): list is Fields[] {
  const names = list.map((item) => (isMapping(item) ? item.name : undefined));
  return names.every((name) => typeof name === "string") && new Set(names).size === names.length;
}
