import { Document, Scalar, visit } from "yaml";
import { isMapping } from "../collections/fields.ts";

/** Go's reader takes these for numbers, though one or both versions of YAML do not. */
const NUMBER_TO_GO = /^[-+]?(0[xob][\da-f_]+|[\d._]+(e[-+]?[\d_]+)?)$/i;
/** To Go's reader these are line breaks, or not allowed at all, unless they are escaped. */
const NEEDS_ESCAPE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** Words that no reader takes for anything but text: not a number, a date, `null`, or one of the booleans of YAML 1.1. */
const SURELY_PLAIN = /^(?!(?:y|n|yes|no|on|off|true|false|null|e[-\d_]*)$)[a-z/][\w./-]*(?::[\w./-]+)?$/i;
const LONGEST_INLINE = 200;
const MOST_SPELLED = 10_000;
/** How each text is written, since the same few come again and again. */
const spelled = { key: new Map<string, string | undefined>(), value: new Map<string, string | undefined>() };

/** YAML in which every text is still that text when Kubernetes or Helm reads it: `on`, `no` and `0755` too. */
export function toYaml(value: unknown): string {
  const lines: string[] = [];
  return addBlock(lines, value, "", "") ? `${lines.join("\n")}\n` : byLibrary(value);
}

/**
 * The library builds a tree of nodes first, which is most of the time of a large `render`. So plain maps and lists of
 * one-line scalars are laid out here, to the very same text; anything else gives false, and is left to it.
 */
function addBlock(lines: string[], value: unknown, indent: string, firstIndent: string): boolean {
  const deeper = `${indent}  `;
  const before = lines.length;
  let lead = firstIndent;
  if (Array.isArray(value)) {
    for (const item of value) {
      const scalar = inline(item, "value");
      if (scalar !== undefined) lines.push(`${lead}- ${scalar}`);
      else if (!addBlock(lines, item, deeper, `${lead}- `)) return false;
      lead = indent;
    }
  } else if (isMapping(value)) {
    for (const key in value) {
      const member = value[key];
      if (member === undefined) continue;
      const name = inline(key, "key");
      if (name === undefined) return false;
      const scalar = inline(member, "value");
      lines.push(scalar === undefined ? `${lead}${name}:` : `${lead}${name}: ${scalar}`);
      if (scalar === undefined && !addBlock(lines, member, deeper, deeper)) return false;
      lead = indent;
    }
  }
  return lines.length > before;
}

function inline(value: unknown, role: "key" | "value"): string | undefined {
  if (typeof value === "boolean" || value === null) return String(value);
  if (typeof value === "number")
    return Number.isSafeInteger(value) && !Object.is(value, -0) ? String(value) : undefined;
  if (typeof value === "object") {
    if (Array.isArray(value)) return value.length === 0 ? "[]" : undefined;
    for (const _ in value) return undefined;
    return Object.getPrototypeOf(value) === Object.prototype ? "{}" : undefined;
  }
  if (typeof value !== "string" || value.length > LONGEST_INLINE) return undefined;
  const known = spelled[role];
  if (known.size >= MOST_SPELLED) known.clear();
  const text = known.get(value);
  if (text !== undefined || known.has(value)) return text;
  return known.set(value, spell(value, role)).get(value);
}

function spell(text: string, role: "key" | "value"): string | undefined {
  if (SURELY_PLAIN.test(text)) return text;
  const line = byLibrary(role === "key" ? { [text]: 0 } : { k: text });
  return (role === "key" ? /^(?!\? )(.*): 0\n$/ : /^k: (.*)\n$/).exec(line)?.[1];
}

/** An address or a version with two dots is text with or without quotes; `plainDotted` leaves them off. */
export function byLibrary(value: unknown, { plainDotted = false }: { plainDotted?: boolean } = {}): string {
  const document = new Document(value, { version: "1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_key: unknown, node: Scalar): void {
      const text = typeof node.value === "string" ? node.value : "";
      const numeric = NUMBER_TO_GO.test(text) && !(plainDotted && /\..*\./.test(text));
      if (numeric || text.search(NEEDS_ESCAPE) >= 0) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document
    .toString({ directives: false, lineWidth: 0 })
    .replace(NEEDS_ESCAPE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
