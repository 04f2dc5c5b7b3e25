import type { Expression } from "./tree.ts";

const NAMED: Readonly<Record<string, string>> = { "\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t" };

/** Words that mean something of their own at the start of an object's item. */
const KEYWORDS: readonly string[] = ["for", "if", "in", "null", "true", "false"];

/** A string literal. Its text comes back unchanged, except that HCL itself normalises Unicode to NFC. */
export function quoted(text: string): string {
  return `"${escaped(text)}"`;
}

export function quotedTemplate(parts: readonly (string | Expression)[]): string {
  let written = "";
  let text = "";
  for (const part of parts) {
    if (typeof part === "string") {
      text += part;
      continue;
    }
    // A `$` or `%` just before `${` would be read as part of an escape.
    written += `${escaped(text).replace(/[$%]+$/, codes)}\${${part.text}}`;
    text = "";
  }
  return `"${written}${escaped(text)}"`;
}

/** Always ASCII, since `fmt` aligns by a width that depends on its version of Unicode. */
export function objectKey(key: string): string {
  if (/^[A-Za-z_][\w-]*$/.test(key) && !KEYWORDS.includes(key)) return key;
  return quoted(key).replace(/[^ -~]+/gu, codes);
}

function escaped(text: string): string {
  if (/^[\w ./:*-]*$/.test(text)) return text;
  return text
    .replace(/[\\"\p{Cc}\u2028\u2029\ufeff]/gu, (character) => NAMED[character] ?? codes(character))
    .replace(/[$%]+\{?/g, (run) => {
      if (!run.endsWith("{")) return run;
      // Doubling the sign is unambiguous only when it stands alone.
      return run.length === 2 ? `${run[0]}${run}` : `${codes(run.slice(0, -1))}{`;
    });
}

function codes(text: string): string {
  return Array.from(text, (character) => {
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    return hex.length > 4 ? `\\U${hex.padStart(8, "0")}` : `\\u${hex.padStart(4, "0")}`;
  }).join("");
}
