import type { KubeClient } from "../../drivers/kubernetes/client.ts";
import type { LoadBalancers } from "./routes/load-balancers.ts";

/** The APIs of a running cluster, whoever created it. */
export interface ClusterConnection {
  client: KubeClient;
  /** Absent where the cloud's load balancer API is not used. */
  balancers?: LoadBalancers;
}
