import { outlineOf } from "../../src/spec/schema/outline.ts";
import { specSchema } from "../../src/spec/schema/spec.ts";
import { commandsPage } from "./commands-page.ts";
import { inputType } from "./input-type.ts";
import { jsonSchema } from "./json-schema.ts";
import { layerRules } from "./layers.ts";
import { rulesPage } from "./rules-page.ts";
import { specPage } from "./spec-page.ts";

/** By path from the project's root. */
export function generatedFiles(): Record<string, string> {
  const outline = outlineOf(specSchema);
  return {
    "schema.json": `${JSON.stringify(jsonSchema(outline), null, 2)}\n`,
    "docs/spec.md": specPage(outline),
    "src/spec/spec-input.ts": inputType(outline),
    "docs/commands.md": commandsPage(),
    "docs/rules.md": rulesPage(),
    "biome-layers.jsonc": layerRules(),
  };
}
