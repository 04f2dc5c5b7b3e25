/** The flat parameters of the query protocol, such as `Filter.1.Name`. */
export type Form = Record<string, string>;

/** The values of `prefix.1`, `prefix.2`, and so on. */
export function listOf(form: Form, prefix: string, suffix = ""): string[] {
  const values: string[] = [];
  for (;;) {
    const value = form[`${prefix}.${values.length + 1}${suffix}`];
    if (value === undefined) return values;
    values.push(value);
  }
}

/** The parameters below each of `prefix.1.`, `prefix.2.`, and so on. */
export function itemsOf(form: Form, prefix: string): Form[] {
  const items: Form[] = [];
  for (;;) {
    const item = below(form, `${prefix}.${items.length + 1}`);
    if (Object.keys(item).length === 0) return items;
    items.push(item);
  }
}

export function below(form: Form, prefix: string): Form {
  const entries = Object.entries(form).filter(([key]) => key.startsWith(`${prefix}.`));
  return Object.fromEntries(entries.map(([key, value]) => [key.slice(prefix.length + 1), value]));
}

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
