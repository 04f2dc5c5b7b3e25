import { readFileSync } from "node:fs";
import { stringify } from "yaml";
import type { Outline } from "../../src/spec/schema/outline.ts";

export function specPage(outline: Outline): string {
  const introduction = readFileSync(new URL("spec-introduction.md", import.meta.url), "utf8");
  const notice =
    "<!-- Generated from src/spec/schema/ and scripts/reference/spec-introduction.md by `npm run generate`. -->";
  return `${[notice, introduction.trimEnd(), ...sections(outline, "")].join("\n\n")}\n`;
}

function sections(outline: Outline, path: string): string[] {
  switch (outline.kind) {
    case "section": {
      const below = Object.entries(outline.fields).flatMap(([key, field]) =>
        sections(field, path ? `${path}.${key}` : key),
      );
      return [path ? `### \`${path}\`` : "## Fields", table(outline.fields), ...below];
    }
    case "map":
      return sections(outline.item, `${path}.NAME`);
    case "list":
      return sections(outline.item, `${path}[]`);
    case "either":
      return outline.forms.flatMap((form) => sections(form, path));
    case "scalar":
      return [];
  }
}

function table(fields: Record<string, Outline>): string {
  const rows = Object.entries(fields).map(([key, field]) => [
    `\`${key}\``,
    typeOf(field),
    defaultOf(field),
    field.notes.description ?? "",
  ]);
  return [["Field", "Value", "Default", "Description"], ["---", "---", "---", "---"], ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");
}

function typeOf(outline: Outline): string {
  switch (outline.kind) {
    case "section":
      return "a map, see below";
    case "map":
      return `by name: ${typeOf(outline.item)}`;
    case "list":
      return `a list, each ${typeOf(outline.item)}`;
    case "either":
      return outline.forms.map(typeOf).join("; or ");
    case "scalar":
      return outline.notes.type ?? "";
  }
}

function defaultOf({ optional, fallback }: Outline): string {
  if (!optional) return "required";
  const text =
    fallback === undefined ? "" : stringify(fallback, { collectionStyle: "flow", flowCollectionPadding: false }).trim();
  return ["", "{}", "[]"].includes(text) ? "" : `\`${text}\``;
}
