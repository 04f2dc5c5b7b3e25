import { below, type Form } from "./call.ts";

export type Tree = { [name: string]: string | Tree | (string | Tree)[] };

/** The nested value that a form of Auto Scaling's or ELB's kind spells, where lists are `name.member.N`. */
export function unflatten(form: Form): Tree {
  const tree: Tree = {};
  for (const head of new Set(Object.keys(form).map((key) => key.split(".")[0] ?? ""))) {
    const members = membersOf(form, `${head}.member.`);
    tree[head] = form[head] ?? (members.length > 0 ? members : unflatten(below(form, head)));
  }
  return tree;
}

function membersOf(form: Form, prefix: string): (string | Tree)[] {
  const members: (string | Tree)[] = [];
  for (;;) {
    const key = `${prefix}${members.length + 1}`;
    const fields = below(form, key);
    const member = form[key] ?? (Object.keys(fields).length > 0 ? unflatten(fields) : undefined);
    if (member === undefined) return members;
    members.push(member);
  }
}

/** A nested value as a form of EC2's kind, where lists are `name.N`. */
export function flatten(value: unknown, prefix = ""): Form {
  if (value === undefined) return {};
  if (typeof value !== "object" || value === null) return { [prefix]: String(value) };
  const entries = Array.isArray(value) ? value.map((item, index) => [index + 1, item]) : Object.entries(value);
  return Object.assign({}, ...entries.map(([key, field]) => flatten(field, prefix ? `${prefix}.${key}` : String(key))));
}
