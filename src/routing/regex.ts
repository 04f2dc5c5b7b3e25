import { createRequire } from "node:module";
import type { RE2JS } from "re2js";

const CACHE_SIZE = 5000;
const compiled = new Map<string, RE2JS | undefined>();

/**
 * A user's regular expression, for an engine whose time is linear in the text. Undefined if RE2 cannot read it: it is
 * malformed, or it looks around or back.
 */
export function compileRegex(pattern: string): RE2JS | undefined {
  if (compiled.has(pattern)) return compiled.get(pattern);
  if (compiled.size >= CACHE_SIZE) compiled.clear();
  // Loaded on first use, since most route sets have no regex and start-up time is budgeted.
  const { RE2JS, RE2JSException }: typeof import("re2js") = createRequire(import.meta.url)("re2js");
  let regex: RE2JS | undefined;
  try {
    regex = RE2JS.compile(pattern);
  } catch (error) {
    if (!(error instanceof RE2JSException)) throw error;
  }
  compiled.set(pattern, regex);
  return regex;
}

/** Whether the pattern is found anywhere in the text. One that cannot be read is found nowhere. */
export function regexFinds(pattern: string, text: string): boolean {
  return compileRegex(pattern)?.matcher(text).find() ?? false;
}

/** The same for a pattern that is tied to the start of the text and ignores case, as ingress paths are. */
export function regexStarts(pattern: string, text: string): boolean {
  // In a path without other metacharacters, only the dots need the engine.
  if (/^[\w/-]*$/.test(pattern)) return text.toLowerCase().startsWith(pattern.toLowerCase());
  return regexFinds(`(?i)^${pattern}`, text);
}

/** What every text that `regexStarts` accepts must begin with, in lower case. */
export function literalStart(pattern: string): string {
  let depth = 0;
  for (const character of pattern.replace(/\\.|\[(\\.|[^\]\\]){0,200}\]/g, "")) {
    depth += character === "(" ? 1 : character === ")" ? -1 : 0;
    if (character === "|" && depth === 0) return "";
  }
  const [start = ""] = /^[\w/-]*/.exec(pattern) ?? [];
  return (/[*?{]/.test(pattern[start.length] ?? "") ? start.slice(0, -1) : start).toLowerCase();
}

/** Fills `$1` to `$9` from the first match, and says where in the text that was. Undefined if there is none. */
export function substitute(
  pattern: string,
  text: string,
  template: string,
): { filled: string; from: number; to: number } | undefined {
  const matcher = compileRegex(pattern)?.matcher(text);
  if (!matcher?.find()) return undefined;
  const group = (index: number): string => (index <= matcher.groupCount() ? (matcher.group(index) ?? "") : "");
  const filled = template.replace(/\$\{?(\d)\}?/g, (_, index) => group(Number(index)));
  return { filled, from: matcher.start(), to: matcher.end() };
}
