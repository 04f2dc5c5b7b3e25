import { nearest } from "../../diagnostics/nearest.ts";
import { quoted } from "../../diagnostics/words.ts";
import { LIMITS, megabytes } from "../../documents/limits.ts";
import { type Problem, type Reference, Template } from "../written.ts";

/** A variable's value, or why it has none that slipway can use. */
export interface Variables extends ReadonlyMap<string, string | Problem> {
  /** The line of an env file that may have set any variable that is not in the map, as `FILE:LINE`. */
  readonly unreadFrom?: string | undefined;
  /** Gives a value for a `${secret:NAME}` that has none, which is otherwise an error. */
  readonly unsetSecret?: ((name: string) => string) | undefined;
}

export type Expansion = string | Template | Problem[];

/** A secret or an output, in text that is never expanded. `${secret:-x}` and `${output:0:4}` are a shell's. */
export const REFERENCE = /\$\{(?:secret|output):[A-Za-z_][\w-]*\}/;
const NAME = /^[A-Za-z_]\w*$/;
const SYNTAX = "Write ${NAME} or ${NAME:-default}, or $${ for a literal ${.";
const MAX_NESTED_DEFAULTS = 8;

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
    if (!NAME.test(name) || depth > MAX_NESTED_DEFAULTS) {
      problems.push({ message: `${quoted(`\${${body}}`)} is not a variable.`, fix: SYNTAX });
      return;
    }
    const value = kind === "secret" ? secretOf(name, variables) : variableOf(name, variables);
    if (typeof value === "object") problems.push(value);
    else if (!value && split !== -1) scan(body.slice(split + 2), depth + 1);
    else if (value === undefined) problems.push(unset(name, false, variables));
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

/** CI gives an empty variable for a secret that it lacks; Azure Pipelines leaves `$(NAME)`. Neither is a password. */
export function secretOf(name: string, variables: Variables): string | Problem {
  const value = variableOf(name, variables);
  const unfilled =
    typeof value === "string" && (REFERENCE.test(value) || [`$(${name})`, `\${${name}}`, `$${name}`].includes(value));
  if (typeof value === "string" && value.trim() !== "" && !unfilled) return value;
  const fix = "Give it a value. In CI, check that a secret of this name exists, and that this job may read it.";
  const problem =
    typeof value === "string"
      ? {
          message: `The variable ${name} ${unfilled ? "holds a placeholder" : "is empty"}, so it cannot be a secret.`,
          fix,
        }
      : (value ?? unset(name, true, variables));
  return variables.unsetSecret?.(name) ?? problem;
}

function variableOf(name: string, variables: Variables): string | Problem | undefined {
  const { unreadFrom } = variables;
  if (variables.has(name) || unreadFrom === undefined) return variables.get(name);
  return {
    message: `The variable ${name} may be set by the command at ${unreadFrom}, but slipway never runs an env file.`,
    fix: `Remove that line and pass the file that it reads as another --env-file; or set ${name} below it; or run the script in your shell.`,
  };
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
