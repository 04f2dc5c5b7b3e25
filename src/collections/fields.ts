// Manifests and plans reach us before anything has validated them, so no field's type can be trusted.

export type Fields = Record<string, unknown>;

/** True for a plain object, as JSON and YAML parse to. False for an array or a class instance, such as a Template. */
export function isMapping(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

export function fieldsOf(value: unknown): Fields {
  return isMapping(value) ? value : {};
}

export function itemsOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function textOf(value: unknown): string | undefined {
  return typeof value === "string" || typeof value === "number" || typeof value === "boolean"
    ? String(value)
    : undefined;
}

export function textsOf(value: unknown): string[] {
  return itemsOf(value).flatMap((item) => textOf(item) ?? []);
}

export function textMapOf(value: unknown): Map<string, string> {
  const fields = fieldsOf(value);
  const texts = new Map<string, string>();
  for (const key of Object.keys(fields)) texts.set(key, textOf(fields[key]) ?? "");
  return texts;
}

export function valueAt(root: unknown, ...path: string[]): unknown {
  let value = root;
  for (const key of path) value = fieldsOf(value)[key];
  return value;
}
