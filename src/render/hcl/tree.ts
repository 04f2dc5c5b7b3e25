/** HCL that slipway wrote, such as a reference. A user's text never goes in one: a plain string is always escaped. */
export class Expression {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** A quoted string with interpolations. */
export class Template {
  readonly parts: readonly (string | Expression)[];

  constructor(parts: readonly (string | Expression)[]) {
    this.parts = parts;
  }
}

export class Call {
  readonly name: string;
  readonly args: readonly Value[];

  constructor(name: string, args: readonly Value[]) {
    this.name = name;
    this.args = args;
  }
}

/** An object whose keys are not known until Terraform runs. */
export class Pairs {
  readonly entries: readonly (readonly [Template | string, Value])[];

  constructor(entries: Pairs["entries"]) {
    this.entries = entries;
  }
}

export type Value =
  string | number | boolean | null | Expression | Template | Call | Pairs | readonly Value[] | HclObject;

/** An object. A field that is undefined is left out. */
export interface HclObject {
  readonly [key: string]: Value | undefined;
}

/** One or more nested blocks of one type. */
export class Blocks {
  readonly bodies: readonly Body[];
  readonly label: string | undefined;

  constructor(bodies: readonly Body[], label?: string) {
    this.bodies = bodies;
    this.label = label;
  }
}

/** The comments are kept beside the items, by name, so that the items can be merged into as plain data. */
export interface Body {
  items: Record<string, Value | Blocks>;
  comments: Record<string, string>;
}

/** A block at the top of a file. */
export interface Block {
  type: string;
  labels: string[];
  body: Body;
  comment?: string;
  /** Someone else's text, which is written in place of the block. */
  text?: string;
}

/** A Terraform root: its blocks by file name. */
export type Configuration = Record<string, Block[]>;

class Explained {
  readonly comment: string;
  readonly item: Value | Blocks | undefined;

  constructor(comment: string, item: Value | Blocks | undefined) {
    this.comment = comment;
    this.item = item;
  }
}

/** A body as it is written in code. An item that is undefined is left out. */
export type Draft = Record<string, Value | Blocks | Explained | undefined>;

export function body(draft: Draft): Body {
  const result: Body = { items: {}, comments: {} };
  for (const [name, entry] of Object.entries(draft)) {
    const item = entry instanceof Explained ? entry.item : entry;
    if (item === undefined || (item instanceof Blocks && item.bodies.length === 0)) continue;
    result.items[name] = item;
    if (entry instanceof Explained) result.comments[name] = entry.comment;
  }
  return result;
}

export function block(type: string, labels: string[], draft: Draft, comment?: string): Block {
  return { type, labels, body: body(draft), comment };
}

export function verbatim(text: string): Block {
  return { ...block("verbatim", [], {}), text };
}

export function nested(...drafts: Draft[]): Blocks {
  return new Blocks(drafts.map(body));
}

export function labelled(label: string, draft: Draft): Blocks {
  return new Blocks([body(draft)], label);
}

/** Puts a comment above an item. */
export function why(comment: string, item: Value | Blocks | undefined): Explained {
  return new Explained(comment, item);
}

export function ref(text: string): Expression {
  return new Expression(text);
}

export function call(name: string, ...args: Value[]): Call {
  return new Call(name, args);
}

/** Joins text and expressions into one string. */
export function concat(...parts: (string | Expression)[]): Template | string {
  return parts.every((part) => typeof part === "string") ? parts.join("") : new Template(parts);
}

/** Data that came from YAML or JSON, as a value. */
export function fromData(data: unknown): Value {
  if (typeof data === "string" || typeof data === "number" || typeof data === "boolean") return data;
  if (Array.isArray(data)) return data.map(fromData);
  if (typeof data !== "object" || data === null) return null;
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, fromData(value)]));
}

/** The address of a resource or data source; undefined for any other block. */
export function addressOf({ type, labels }: Block): string | undefined {
  if (type === "resource") return labels.join(".");
  return type === "data" ? `data.${labels.join(".")}` : undefined;
}

/** Every expression in an item, however deep. */
export function expressionsIn(item: Value | Blocks | undefined): Expression[] {
  if (typeof item !== "object" || item === null) return [];
  if (item instanceof Expression) return [item];
  if (item instanceof Blocks) return item.bodies.flatMap(({ items }) => Object.values(items).flatMap(expressionsIn));
  // Lists, objects, calls, templates and pairs all hold their parts as plain members.
  return Object.values(item).flatMap(expressionsIn);
}
