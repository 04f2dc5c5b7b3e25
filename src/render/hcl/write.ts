import { objectKey, quoted, quotedTemplate } from "./strings.ts";
import {
  type Block,
  Blocks,
  type Body,
  Call,
  type Configuration,
  Expression,
  Pairs,
  Template,
  type Value,
} from "./tree.ts";

const INDENT = "  ";
const LIST_WIDTH = 80;
const COMMENT_WIDTH = 100;

/** A finished line, or an assignment whose `=` is still to be aligned. */
type Row = string | { name: string; value: string };

/** The files of a configuration, as `fmt` would leave them. One without blocks is left out. */
export function writeConfiguration(configuration: Configuration): Record<string, string> {
  const files = Object.entries(configuration).filter(([, blocks]) => blocks.length > 0);
  return Object.fromEntries(files.map(([name, blocks]) => [name, writeBlocks(blocks)]));
}

export function writeBlocks(blocks: readonly Block[]): string {
  return blocks
    .map(
      ({ type, labels, body, comment, text }) =>
        text ?? `${[...commentLines(comment), blockText(type, labels, body)].join("\n")}\n`,
    )
    .join("\n");
}

function blockText(type: string, labels: readonly string[], body: Body): string {
  return `${[type, ...labels.map(quoted)].join(" ")} ${braced(bodyRows(body))}`;
}

function bodyRows({ items, comments }: Body): Row[] {
  const rows: Row[] = [];
  let apart = false;
  for (const [name, item] of Object.entries(items)) {
    const comment = commentLines(Object.hasOwn(comments, name) ? comments[name] : undefined);
    const own: Row[] =
      item instanceof Blocks
        ? [item.bodies.map((inner) => blockText(name, item.label ? [item.label] : [], inner)).join("\n\n")]
        : [assignment(name, item)];
    const standsAlone = typeof own[0] === "string" || comment.length > 0 || name === "depends_on";
    if (rows.length > 0 && (apart || standsAlone)) rows.push("");
    rows.push(...comment, ...own);
    apart = standsAlone || name === "count";
  }
  return rows;
}

/** `fmt` aligns neighbouring assignments, but not one whose value goes on past its line. */
function assignment(name: string, value: Value): Row {
  const text = valueText(value);
  return text.includes("\n") ? `${name} = ${text}` : { name, value: text };
}

function braced(rows: readonly Row[]): string {
  if (rows.length === 0) return "{}";
  const lines: string[] = [];
  let run: { name: string; value: string }[] = [];
  const endRun = (): void => {
    const width = run.reduce((widest, { name }) => Math.max(widest, name.length), 0);
    for (const { name, value } of run) lines.push(`${name.padEnd(width)} = ${value}`);
    run = [];
  };
  for (const row of rows) {
    if (typeof row === "string") {
      endRun();
      lines.push(row);
    } else run.push(row);
  }
  endRun();
  return `{\n${indented(lines.join("\n"))}\n}`;
}

function valueText(value: Value): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Expression) return value.text;
  if (value instanceof Template) return quotedTemplate(value.parts);
  if (value instanceof Call) return `${value.name}(${value.args.map(valueText).join(", ")})`;
  if (value instanceof Pairs) {
    return braced(
      value.entries.map(([key, item]) => assignment(typeof key === "string" ? objectKey(key) : valueText(key), item)),
    );
  }
  if (Array.isArray(value)) return listText(value.map(valueText));
  return braced(
    Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : [assignment(objectKey(key), item)])),
  );
}

function listText(items: readonly string[]): string {
  const line = `[${items.join(", ")}]`;
  if (line.length <= LIST_WIDTH && !line.includes("\n")) return line;
  return `[\n${indented(items.map((item) => `${item},`).join("\n"))}\n]`;
}

function indented(text: string): string {
  return text.replace(/(^|\n)(?=[^\n])/g, `$1${INDENT}`);
}

function commentLines(comment: string | undefined): string[] {
  const lines: string[] = [];
  for (const word of comment?.split(/\s+/) ?? []) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < COMMENT_WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(`# ${word}`);
  }
  return lines;
}
