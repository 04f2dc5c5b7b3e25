import { withoutUrlCredentials } from "../../diagnostics/url-credentials.ts";

export const REDACTED = "(redacted)";

export interface Provenance {
  /** The values that were given to the chart and must not be shown. */
  sensitive: readonly string[];
  /** Text that no secret went into: the chart's own files, the release's name, the keys of its values. */
  known: string;
}

const WORD = /[\p{L}\p{N}]+/gu;
/** English, or an identifier in camel case. A digest, base64 or an escape sequence has another shape. */
const PROSE =
  /^((?:[A-Z]{1,4})?[a-z]{2,20}(?:[A-Z][a-z]{2,20})*|[aA]|[A-Z]{2,5}|UPGRADE|INSTALLATION|FAILED|\d{1,3}|v\d(?:(?:alpha|beta)\d)?|x509|k8s|u?int(?:32|64)|float64)$/;
/** What follows this is written by the chart, with `fail` or `required`. */
const CHART_MESSAGE = /execution error at \([^()\s]+\):|error calling \w+:/;
/** Where a template is, and which webhook answered: neither is made from values. */
const FIXED = /((?<![\w./-])[\w./-]+\/templates\/[\w./-]+(?::\d+){1,2}|webhook "[a-z\d.-]+"|(?<=yaml: )line \d+)/;
/** Go, the API server and the YAML and schema libraries quote or bracket the values that they report. */
const QUOTED = /("(?:[^"\\]|\\.)*(?:"|$)|(?<!\w)'[^']*'|`[^`]*`|\{[^{}]*\}|(?<=map)\[[^[\]]*\])/s;

/**
 * Helm's output without anything that may be made from a sensitive value. A chart can apply any function to a value, so
 * the words to remove cannot be listed; the words to keep can. Where values appear (in quotes, and in the chart's own
 * messages) only known words stay. In the sentences of Helm and the API server around them, plain words stay too.
 */
export function redact(output: string, { sensitive, known }: Provenance): string {
  const text = withoutUrlCredentials(output);
  if (sensitive.length === 0) return text;
  const knownWords = new Set(known.match(WORD));
  const lowered = sensitive.map((value) => value.trim().toLowerCase()).filter(Boolean);
  const oneLine = lowered.filter((value) => !value.includes("\n"));
  const isKnown = (word: string): boolean => knownWords.has(word) && (word.length > 1 || /[a\d]/i.test(word));
  const isProse = (word: string): boolean => {
    const forms = [word, [...word].reverse().join("")].map((form) => form.toLowerCase());
    const part = word.length > 3 && oneLine.some((value) => forms.some((form) => value.includes(form)));
    return isKnown(word) || (PROSE.test(word) && !part);
  };
  const whole = wholeValues(lowered);
  const keep = (part: string, safe: (word: string) => boolean): string =>
    part.replace(whole, "\0").replace(/[^\s"'`]+/g, (run) => {
      const hidden = run.includes("\0") || !(run.match(WORD) ?? []).every(safe);
      return hidden ? REDACTED : run;
    });
  const sentences = (part: string): string =>
    splitMap(
      part,
      QUOTED,
      (quoted) => keep(quoted, isKnown),
      (plain) => keep(plain, isProse),
    );

  // Only the end of a long output is kept, so many lines without Helm's heading may be the middle of a chart's message.
  const headless = text.includes("\n") && !/^Error: /m.test(text);
  const heading = CHART_MESSAGE.exec(text);
  const end = headless ? 0 : heading ? heading.index + heading[0].length : text.length;
  const shown = splitMap(text.slice(0, end), FIXED, String, sentences) + keep(text.slice(end), isKnown);
  return shown.replace(/\(redacted\)(\s+\(redacted\))+/g, REDACTED);
}

export function keysOf(value: unknown): string[] {
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, member]) => [key, ...keysOf(member)]);
}

/** A weak password can be a known word. A short value counts only on its own, or it would match inside most words. */
function wholeValues(values: readonly string[]): RegExp {
  const patterns = values
    .filter((value) => value.length <= 1000)
    .toSorted((a, b) => b.length - a.length)
    .map((value) => {
      const escaped = value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
      return value.length < 6 ? `(?<![a-z\\d])${escaped}(?![a-z\\d])` : escaped;
    });
  return new RegExp(patterns.join("|") || "\0", "gi");
}

/** `pattern` has one capturing group, around all of it. */
function splitMap(
  text: string,
  pattern: RegExp,
  match: (text: string) => string,
  rest: (text: string) => string,
): string {
  return text
    .split(pattern)
    .map((part, index) => (index % 2 === 1 ? match(part) : rest(part)))
    .join("");
}
