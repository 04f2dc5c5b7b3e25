import { type Interceptors, jsonOf, type Reply, succeeded } from "../call.ts";
import type { EksState } from "./state.ts";

/** EKS's service-linked role recreates a log group, with no tags or retention, for logs that it has yet to deliver. */
export function lateLogs({ cloud, faults }: EksState): Interceptors {
  return {
    async "logs:DeleteLogGroup"(call, forward): Promise<Reply> {
      const reply = await forward();
      const { logGroupName = "" } = jsonOf<{ logGroupName: string }>(call);
      if (succeeded(reply) && /^\/aws\/eks\/[^/]+\/cluster$/.test(logGroupName) && faults.delete("late-logs")) {
        await cloud.moto.json("logs", call.region, "Logs_20140328.CreateLogGroup", { logGroupName });
      }
      return reply;
    },
  };
}
