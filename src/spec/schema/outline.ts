import type * as z from "zod/mini";
import { type Notes, notesOf } from "./issues.ts";

/** What a user may write for a schema, without zod's wrappers. */
export type Outline = { notes: Notes; optional: boolean; fallback?: unknown } & (
  | { kind: "scalar" }
  | { kind: "section"; fields: Record<string, Outline> }
  | { kind: "list" | "map"; item: Outline }
  | { kind: "either"; forms: Outline[] }
);

export function outlineOf(schema: z.core.$ZodType): Outline {
  const inner = unwrapped(schema);
  return Object.assign(inner, { notes: { ...inner.notes, ...notesOf(schema) } });
}

function unwrapped(schema: z.core.$ZodType): Outline {
  // zod's own way to tell its kinds of schema apart.
  const { def } = (schema as z.core.$ZodTypes)._zod;
  switch (def.type) {
    case "lazy":
      return outlineOf(def.getter());
    case "optional":
      return Object.assign(outlineOf(def.innerType), { optional: true });
    case "prefault":
      return Object.assign(outlineOf(def.innerType), { optional: true, fallback: def.defaultValue });
    case "pipe": {
      const first = outlineOf(def.in);
      return first.kind === "scalar" && !first.notes.type ? outlineOf(def.out) : first;
    }
    case "object":
      return sectionOf(def);
    case "array":
      return { kind: "list", item: outlineOf(def.element), notes: {}, optional: false };
    case "record":
      return { kind: "map", item: outlineOf(def.valueType), notes: {}, optional: false };
    case "union":
      if (!notesOf(schema).json)
        return { kind: "either", forms: def.options.map(outlineOf), notes: {}, optional: false };
  }
  return { kind: "scalar", notes: {}, optional: false };
}

/** Its fields are computed on first use, since a spec uses few of the sections. */
function sectionOf(def: z.core.$ZodObjectDef): Outline {
  let fields: Record<string, Outline> | undefined;
  return {
    kind: "section",
    notes: {},
    optional: false,
    get fields(): Record<string, Outline> {
      fields ??= Object.fromEntries(Object.entries(def.shape).map(([key, field]) => [key, outlineOf(field)]));
      return fields;
    },
  };
}
