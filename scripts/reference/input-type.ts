import type { Outline } from "../../src/spec/schema/outline.ts";

/** The type of what a user may write, for `defineSpec`. zod's own input type is `unknown`, since any scalar is read. */
export function inputType(outline: Outline): string {
  return [
    "// Generated from src/spec/schema/ by `npm run generate`.",
    "// biome-ignore-all format: generated",
    "",
    "/** A spec as it is written. Text may hold `${NAME}`, as in a file. */",
    `export type SpecInput = ${typeOf(outline, "")};`,
    "",
  ].join("\n");
}

function typeOf(outline: Outline, indent: string): string {
  switch (outline.kind) {
    case "section": {
      const fields = Object.entries(outline.fields).map(([key, field]) => {
        const description = field.notes.description?.replaceAll("*/", "*\\/");
        return `${indent}  /** ${description} */ ${key}${field.optional ? "?" : ""}: ${typeOf(field, `${indent}  `)};\n`;
      });
      return `{\n${fields.join("")}${indent}}`;
    }
    case "map":
      return `Record<string, ${typeOf(outline.item, indent)}>`;
    case "list":
      return `ReadonlyArray<${typeOf(outline.item, indent)}>`;
    case "either":
      return [...new Set(outline.forms.map((form) => typeOf(form, indent)))].join(" | ");
    case "scalar": {
      const { enum: values, type } = outline.notes.json ?? {};
      if (Array.isArray(values)) return values.map((value) => JSON.stringify(value)).join(" | ");
      if (Array.isArray(type) && type.includes("object")) return "Record<string, unknown>";
      return type === "integer" ? "number" : type === "boolean" ? "boolean" : "string";
    }
  }
}
