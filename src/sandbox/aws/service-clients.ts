import type { Aws } from "../../drivers/aws/clients.ts";

/** The SDK clients with which the simulated services call each other. They bypass IAM policies, but no validation. */
export interface ServiceClients {
  aws(region?: string): Aws;
}
