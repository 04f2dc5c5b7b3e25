import type { Taint } from "@aws-sdk/client-eks";
import type { NodeTaint } from "../../kubernetes/scheduling.ts";

const EFFECTS = { NO_SCHEDULE: "NoSchedule", NO_EXECUTE: "NoExecute", PREFER_NO_SCHEDULE: "PreferNoSchedule" };

export function kubernetesTaint({ key = "", value, effect = "NO_SCHEDULE" }: Taint): NodeTaint {
  return { key, value: value || undefined, effect: EFFECTS[effect] };
}
