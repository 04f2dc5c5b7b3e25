/** What a line of a script may do to variables, other than by a plain assignment. */
export interface Effects {
  /** The variables that it sets. */
  names: string[];
  /** It runs other shell code, which may set any variable. */
  any: boolean;
}

const SEPARATOR = /[;&|]|(?<!\$)\{\s|\)\s|(?<![\w$-])(?:if|then|else|elif|do|while|until)\s/;
const RUNS_CODE =
  /^(?:(?:builtin|command)\s+)?(?:source|\.|eval|dotenv\w*|source_(?:env|up)\w*|-?include|call)(?:\s|$)|^(?:export|declare|readonly|typeset)\s(?:.*\s)?["']?[$`]/;
const DECLARES = /^(?:export|declare|readonly|typeset|local|let|set|env(?=\s+\w+=\S*$)|arg|override)\s/i;
const SETS_ONE = [
  // YAML, JSON, Compose, make, and an assignment behind a stray character
  /^[^\w$]*([A-Za-z_]\w*)(?:\[\w*\])?["']?\s*(?:[:?+!]*=|:(?!\/\/))/,
  // PowerShell
  /^\$\{?(?:env:)?([A-Za-z_]\w*)\}?\s*=/i,
  /SetEnvironmentVariable\(["']([A-Za-z_]\w*)/i,
  // cmd, csh, fish and Dockerfiles
  /^(?:setx|setenv|ENV|set(?:\s+(?:-[gxUl]+|--export|--global))*)\s+([A-Za-z_]\w*)\s+\S/,
  /^(?:for|select|printf\s+-v)\s+([A-Za-z_]\w*)\s/,
];

export function effectsOf(line: string): Effects {
  // Quoted text is one word, whatever it holds.
  const code = line.replace(/"[^"]*"|'[^']*'/g, (text) => text.replace(/[\s;&|]/g, "~")).replace(/(^|\s)#.*/, "");
  const commands = code.split(SEPARATOR).map((command) => command.trim());
  const names = commands.flatMap((command) => [
    ...SETS_ONE.flatMap((pattern) => pattern.exec(command)?.[1] ?? []),
    ...(DECLARES.test(command) ? captures(command, /\s["']?([A-Za-z_]\w*)\s*[:?+]?=/g) : []),
    ...(/^(?:IFS=\S*\s+)?read\s/.test(command) ? captures(command, /\s([A-Za-z_]\w*)(?=\s|$)/g) : []),
    ...captures(command, /\$\{([A-Za-z_]\w*):?=/g),
  ]);
  return { names, any: commands.some((command) => RUNS_CODE.test(command)) };
}

/** The word that ends the here-document which this line opens. */
export function hereDocumentEnd(line: string): string | undefined {
  return /^[^#]*?(?<!<)<<-?\s*["'\\]?([A-Za-z_]\w*)/.exec(line)?.[1];
}

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].flatMap((match) => match[1] ?? []);
}
