import { existsSync, readFileSync } from "node:fs";
import { fieldsOf } from "../../collections/fields.ts";
import { messageOf, SlipwayError } from "../../diagnostics/error.ts";

/** Parses a record that an earlier run stored. It is trusted once it has the `required` fields. */
export function parseStoredJson<T>(
  text: string,
  where: string,
  required: readonly (keyof T & string)[],
  fix: string,
): T {
  try {
    const record: T = JSON.parse(text);
    const missing = required.find((field) => fieldsOf(record)[field] === undefined);
    if (missing) throw new Error(`The field "${missing}" is missing.`);
    return record;
  } catch (error) {
    throw new SlipwayError(`${where} is damaged.`, { detail: messageOf(error), fix });
  }
}

/** Undefined if there is no such file. */
export function readStoredJson<T>(file: string, required: readonly (keyof T & string)[], fix: string): T | undefined {
  return existsSync(file) ? parseStoredJson<T>(readFileSync(file, "utf8"), file, required, fix) : undefined;
}
