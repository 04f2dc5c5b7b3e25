import type { Duplex } from "node:stream";
import type { Aws } from "../../../drivers/aws/clients.ts";
import type { KeyPair } from "../../certificates/authority.ts";

export interface TargetAddress {
  vpcId: string;
  /** An IP address or an instance id. */
  id: string;
  port: number;
}

export interface LoadBalancerOptions {
  /** Clients that may read everything. */
  aws(region: string): Aws;
  /** Opens a connection in memory. Undefined is "connection refused". */
  connect(target: TargetAddress): Duplex | undefined | Promise<Duplex | undefined>;
  /** The Availability Zone that a target is in, if anything runs there. */
  zoneOf(target: TargetAddress): string | undefined;
  /** What a listener presents for an ACM certificate. */
  certificate(arn: string): Promise<KeyPair>;
  log(line: string): void;
}

export function regionOf(arn: string): string {
  return arn.split(":")[3] ?? "";
}
