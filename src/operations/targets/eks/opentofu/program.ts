import type { Spec } from "../../../../spec/schema/spec.ts";

export function engineProgram({ eks }: Spec): "terraform" | "tofu" {
  return eks?.engine === "terraform" ? "terraform" : "tofu";
}
