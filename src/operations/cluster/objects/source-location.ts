import { tracedToSpec } from "../../../checks/facts/spec/objects.ts";
import type { Finding } from "../../../diagnostics/finding.ts";
import type { KubeObject } from "../../../kubernetes/objects.ts";
import type { LoadedSpec } from "../../../spec/loaded.ts";

/** Where an object is written, or the part of the spec that renders it. */
export function sourceLocationOf(loaded: LoadedSpec, object: KubeObject): Finding["at"] {
  return tracedToSpec(loaded, [object])[0]?.locate(["metadata", "name"]);
}
