import { type Fields, fieldsOf, isMapping } from "../../collections/fields.ts";

/** The value at a dotted path, such as `networkProfile.serviceCidr`. */
export function valueAt(fields: unknown, path: string): unknown {
  return path.split(".").reduce((value, key) => fieldsOf(value)[key], fields);
}

export function withValue(fields: Fields, path: string, value: unknown): Fields {
  const [key = "", ...rest] = path.split(".");
  return { ...fields, [key]: rest.length === 0 ? value : withValue(fieldsOf(fields[key]), rest.join("."), value) };
}

/** Without the entries that `keep` rejects. As in Terraform, an empty list or map is the same as none. */
export function pruned(fields: Fields, keep: (key: string, value: unknown) => boolean = (): boolean => true): Fields {
  const entries = Object.entries(fields).flatMap(([key, given]) => {
    const value = isMapping(given) ? pruned(given, keep) : given;
    const isEmpty =
      value === undefined || value === null || (typeof value === "object" && Object.keys(value).length === 0);
    return isEmpty || !keep(key, given) ? [] : [[key, value]];
  });
  return Object.fromEntries(entries);
}

/** How the provider's messages spell a field: `network_profile.0.service_cidr`. */
export function argumentName(path: string): string {
  return path.replaceAll(".", ".0.").replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}
