import { isNode, parseAllDocuments } from "yaml";
import { isMapping, overlay } from "../../collections/fields.ts";
import { SlipwayError } from "../../diagnostics/error.ts";
import type { SourceRange } from "../../diagnostics/finding.ts";
import { type Path, SourceFile } from "../../diagnostics/source.ts";
import type { Sourced } from "../../diagnostics/sourced.ts";
import { HELM_YAML } from "../../documents/helm-yaml.ts";
import { syntaxErrors } from "../../documents/yaml-errors.ts";

export type Values = Record<string, unknown>;

/** As Helm merges: maps merge, and everything else is replaced. A `null` stays, since it removes the chart's default. */
export const mergeValues = overlay;

/**
 * Reads a file of values as Helm does: YAML 1.1, in which dates and times stay text, with its documents merged. Any
 * line may hold a password, so no place has an excerpt and no message quotes the file.
 */
export function parseValues(file: string, text: string): Sourced<Values> {
  const source = new SourceFile(file, text);
  const placeAt = (offset: number): SourceRange => ({ ...source.range(offset, offset), excerpt: undefined });
  const refuse = (message: string, at: SourceRange, fix = "Write a YAML map of the chart's values."): never => {
    throw new SlipwayError(`${file} cannot be read.`, {
      findings: [{ rule: "input-invalid", severity: "error", message, fix, at: { ...at, excerpt: undefined } }],
    });
  };
  const garbled = text.indexOf("\uFFFD");
  if (garbled !== -1) refuse("This text has bytes that are not UTF-8.", placeAt(garbled), "Save the file as UTF-8.");
  const documents = parseAllDocuments(text, {
    ...HELM_YAML,
    prettyErrors: false,
    logLevel: "error",
  });
  const layers = documents.map((document): Values => {
    const [parseError] = syntaxErrors(source, document.errors);
    if (parseError) refuse(parseError.message, parseError.at, parseError.fix);
    const start = placeAt(document.range[0]);
    let values: unknown;
    try {
      values = document.toJS() ?? {};
    } catch {
      refuse(
        "An alias refers to no anchor above it, or expands too far.",
        start,
        "Put quotes around a value that starts with *.",
      );
    }
    return isMapping(values) ? values : refuse("This is not a map.", start);
  });
  const locate = (path: Path): SourceRange => {
    const node = documents.map((document) => document.getIn(path, true)).findLast(isNode);
    return node || path.length === 0 ? placeAt(node?.range?.[0] ?? 0) : locate(path.slice(0, -1));
  };
  return { object: layers.reduce(mergeValues, {}), locate };
}
