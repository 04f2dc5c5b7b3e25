import { freeForm } from "./free-form.ts";
import type { Report } from "./issues.ts";
import { matching } from "./scalars.ts";
import { mapOf } from "./structure.ts";

const address = matching(
  /^[^\s./]+[./]\S+$/,
  "an address",
  "Write a Terraform address (aws_vpc.main) or Kind/namespace/name.",
);

export const patchesSchema = mapOf(address, freeForm());

/** A Kubernetes object's address has slashes, and a Terraform resource's has none. */
export function namesObjects(address: string): boolean {
  return address.includes("/");
}

export function checkPatchTargets(
  { eks, patches = {} }: { eks?: unknown; patches?: object | undefined },
  report: Report,
): void {
  for (const key of Object.keys(patches)) {
    if (eks || namesObjects(key)) continue;
    report(
      ["patches", key],
      "This is a Terraform address, and only eks has Terraform.",
      "Write it as Kind/namespace/name.",
    );
  }
}
