import { messageOf } from "../diagnostics/error.ts";
import type { SourceFile } from "../diagnostics/source.ts";
import { type Document, duplicateKey, type ParseError, type Place, placeOf, tooDeep, unreadable } from "./document.ts";
import { LIMITS } from "./limits.ts";

export interface JsonExtent {
  end: number;
  fault?: "unclosed" | "deep" | "large";
}

/** Where the object or array that opens at `start` ends. It only counts brackets, so it is quick and holds nothing. */
export function jsonExtent(text: string, start: number): JsonExtent {
  let depth = 0;
  let values = 0;
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = endOfString(text, at) - 1;
    else if (character === "," && ++values > LIMITS.jsonValues) return { end: at, fault: "large" };
    else if (character === "{" || character === "[") {
      values++;
      if (++depth > LIMITS.depth) return { end: at, fault: "deep" };
    } else if ((character === "}" || character === "]") && --depth === 0) return { end: at + 1 };
  }
  return { end: text.length, fault: "unclosed" };
}

/** One JSON value, without the places of its parts. */
export function jsonValue(source: SourceFile, start: number, { end, fault }: JsonExtent): Document {
  const refuse = (message: string, fix: string, offset: number): Document =>
    unreadable(source, start, end, [{ kind: "syntax", message, fix, at: source.range(offset, offset) }]);
  if (fault === "deep") return unreadable(source, start, end, [tooDeep(source.range(end, end))]);
  if (fault === "large") {
    const message = `This JSON has more than ${LIMITS.jsonValues.toLocaleString("en")} values, which is the limit.`;
    return unreadable(source, start, end, [
      { kind: "limit", message, fix: "Split it.", at: source.range(start, start) },
    ]);
  }
  try {
    return { value: JSON.parse(source.text.slice(start, end)), place: placeOf(source, start, end), parseErrors: [] };
  } catch (error) {
    // The engine's own message quotes the text, which may be a secret.
    const offset = offsetOf(messageOf(error), source.text, start) ?? (fault ? end : start);
    if (fault && offset >= source.text.trimEnd().length) {
      const fix = "Write the file again: it was probably cut short.";
      return refuse("This JSON ends before it is complete.", fix, source.text.trimEnd().length);
    }
    return refuse("This is not valid JSON.", "Look for a stray comma, a comment or a wrong quote.", offset);
  }
}

/** Adds the places of a valid JSON value's parts, and its duplicate keys. */
export function withPlaces(document: Document): Document {
  const { source, start } = document.place;
  const { text } = source;
  const parseErrors: ParseError[] = [];
  let at = start;
  const skipGap = (): void => {
    while (text.charCodeAt(at) <= 32 || text[at] === "," || text[at] === ":") at++;
  };

  const read = (): Place => {
    const from = at;
    const opening = text[at];
    if (opening === '"') at = endOfString(text, at);
    else if (opening !== "{" && opening !== "[") while (/[\w.+-]/.test(text.charAt(at))) at++;
    if (at > from) return placeOf(source, from, at);
    const members = new Map<string | number, Place>();
    for (at++, skipGap(); text[at] !== "}" && text[at] !== "]"; skipGap()) {
      if (opening === "[") {
        members.set(members.size, read());
        continue;
      }
      const [keyStart, keyEnd] = [at, endOfString(text, at)];
      const key: string = JSON.parse(text.slice(keyStart, keyEnd));
      at = keyEnd;
      skipGap();
      const member = Object.assign(read(), { key, keyStart, keyEnd });
      const earlier = members.get(key);
      if (earlier) parseErrors.push(duplicateKey(earlier, member));
      members.set(key, member);
    }
    return placeOf(source, from, ++at, [...members.values()]);
  };

  return { value: document.value, place: read(), parseErrors };
}

/** V8 gives either a position, or the ten characters on each side. */
function offsetOf(message: string, text: string, start: number): number | undefined {
  const position = /at position (\d+)/.exec(message)?.[1];
  if (position !== undefined) return start + Number(position);
  const around = /, \.\.\."(.*)"(?:\.\.\.)? is not valid JSON$/s.exec(message)?.[1];
  return around === undefined ? undefined : text.indexOf(around, start) + 10;
}

function endOfString(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === "\\") backslashes++;
    if (backslashes % 2 === 0) return at + 1;
  }
  return text.length;
}

/** Undefined for text that is not JSON. */
export function jsonOf(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
