const MODULE_PATH = /^(?:module\.[^.[]+(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?\.)*/;

/** The type in a resource's address, at any depth of modules. For a data source it is `data`. */
export function resourceType(address: string): string {
  return address.replace(MODULE_PATH, "").split(".", 1)[0] ?? "";
}
