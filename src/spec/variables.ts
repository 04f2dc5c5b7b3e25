import { nearest } from "../diagnostics/nearest.ts";
import { quoted } from "../diagnostics/words.ts";
import { LIMITS, megabytes } from "./documents/limits.ts";
import { type Problem, type Reference, Template } from "./written.ts";

/** A variable's value, or why it has none that slipway can use. */
export interface Variables extends ReadonlyMap<string, string | Problem> {
  /** Gives a value for a `${secret:NAME}` that is not set, which is otherwise a mistake. */
  readonly unsetSecret?: ((name: string) => string) | undefined;
}

export type Expansion = string | Template | Problem[];

const NAME = /^[A-Za-z_]\w*$/;
const SYNTAX = "Write ${NAME} or ${NAME:-default}, or $${ for a literal ${.";
const MOST_NESTED_DEFAULTS = 8;

/** Fills in `${NAME}` and `${NAME:-default}`. What a variable holds is never expanded again. */
export function expand(text: string, variables: Variables): Expansion {
  const parts: (string | Reference)[] = [];
  const problems: Problem[] = [];
  let length = 0;

  const add = (part: string | Reference): void => {
    const last = parts.at(-1);
    if (typeof part === "string") length += part.length;
    if (part === "" || length > text.length + LIMITS.variableCharacters) return;
    if (typeof part === "string" && typeof last === "string") parts[parts.length - 1] = last + part;
    else parts.push(part);
  };

  const substitute = (body: string, depth: number): void => {
    const [, kind, reference = ""] = /^(output|secret):(?!-)(.*)$/s.exec(body) ?? [];
    if (kind === "output" && /^[A-Za-z_][\w-]*$/.test(reference)) {
      add({ output: reference });
      return;
    }
    const split = kind ? -1 : body.indexOf(":-");
    const name = kind === "secret" ? reference : split === -1 ? body : body.slice(0, split);
    if (!NAME.test(name) || depth > MOST_NESTED_DEFAULTS) {
      problems.push({ message: `${quoted(`\${${body}}`)} is not a variable.`, fix: SYNTAX });
      return;
    }
    const value = variables.get(name) ?? (kind === "secret" ? variables.unsetSecret?.(name) : undefined);
    if (typeof value === "object") problems.push(value);
    else if (!value && split !== -1) scan(body.slice(split + 2), depth + 1);
    else if (value === undefined) problems.push(unset(name, kind === "secret", variables));
    else add(kind === "secret" ? { secret: name } : value);
  };

  const scan = (part: string, depth: number): void => {
    let from = 0;
    for (let open = part.indexOf("${"); open !== -1; open = part.indexOf("${", from)) {
      if (open > from && part[open - 1] === "$") {
        add(`${part.slice(from, open)}{`);
        from = open + 2;
        continue;
      }
      const close = closingBrace(part, open + 2);
      if (close === -1) {
        problems.push({ message: "This ${ is never closed.", fix: SYNTAX });
        return;
      }
      add(part.slice(from, open));
      substitute(part.slice(open + 2, close), depth);
      from = close + 1;
    }
    add(part.slice(from));
  };

  scan(text, 0);
  if (length > text.length + LIMITS.variableCharacters) {
    const message = `Variables add more than ${megabytes(LIMITS.variableCharacters)} to this value, which is the limit.`;
    problems.push({ message, fix: "Put so much text into a file." });
  }
  if (problems.length > 0) return [...new Map(problems.map((problem) => [problem.message, problem])).values()];
  return parts.every((part) => typeof part === "string") ? parts.join("") : new Template(parts);
}

function closingBrace(text: string, from: number): number {
  for (let at = from, open = 1; at < text.length; at++) {
    if (text[at] === "{") open++;
    else if (text[at] === "}" && --open === 0) return at;
  }
  return -1;
}

function unset(name: string, secret: boolean, variables: Variables): Problem {
  const guess = nearest(
    name,
    [...variables.keys()].filter((other) => Math.abs(other.length - name.length) <= 1),
  );
  const ways = secret ? "or pass --env-file." : `pass --env-file, or give a default: \${${name}:-value}.`;
  return {
    message: `The variable ${name} is not set.`,
    fix: `${guess ? `Did you mean ${guess}? Otherwise export` : "Export"} it, ${ways}`,
  };
}
