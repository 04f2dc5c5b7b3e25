import { globMatches } from "../../collections/glob.ts";
import type { CallFault } from "../protocol/faults.ts";
import { type AwsCall, AwsError, type Interceptors, type Reply } from "./call.ts";

const THROTTLES: Readonly<Record<string, [code: string, status: number]>> = {
  ec2: ["RequestLimitExceeded", 503],
  s3: ["SlowDown", 503],
  eks: ["ThrottlingException", 429],
  iam: ["Throttling", 400],
  sts: ["Throttling", 400],
  autoscaling: ["Throttling", 400],
  elasticloadbalancing: ["Throttling", 400],
  route53: ["Throttling", 400],
};

/** Fails calls before they take effect. The failures are evenly spaced, so that a run can be repeated. */
export class CallFaults {
  #faults: (CallFault & { owed: number })[] = [];

  add(fault: Omit<CallFault, "hits">): void {
    // The first matching call fails.
    this.#faults.push({ ...fault, hits: 0, owed: 1 - fault.rate });
  }

  clear(): void {
    this.#faults = [];
  }

  list(): CallFault[] {
    return this.#faults.map(({ owed: _, ...fault }) => fault);
  }

  interceptors(): Interceptors {
    return {
      "*": (call, forward): Promise<Reply> => {
        for (const fault of this.#faults.filter((candidate) => matchesCall(candidate, call))) {
          fault.owed += fault.rate;
          if (fault.owed < 1 - Number.EPSILON) continue;
          fault.owed -= 1;
          fault.hits++;
          throw errorOf(fault, call);
        }
        return forward();
      },
    };
  }
}

function matchesCall({ kind, calls, count, hits }: CallFault, { service, action, principal }: AwsCall): boolean {
  if (count !== undefined && hits >= count) return false;
  if (kind === "no-capacity") return action === "RunInstances";
  // AWS's services do not throttle each other.
  return principal?.kind !== "service" && globMatches(calls.toLowerCase(), `${service}:${action}`.toLowerCase());
}

function errorOf({ kind }: CallFault, { service }: AwsCall): AwsError {
  if (kind === "no-capacity") {
    // AWS gives 500 here, after which an SDK would try again for a long time before Auto Scaling heard of it.
    return new AwsError(
      "InsufficientInstanceCapacity",
      "We currently do not have sufficient capacity in the Availability Zone you requested.",
    );
  }
  if (kind === "server-error") {
    return new AwsError(
      service === "eks" ? "ServiceUnavailableException" : "ServiceUnavailable",
      "The service is unavailable. Try again.",
      503,
    );
  }
  const [code, status] = THROTTLES[service] ?? ["ThrottlingException", 400];
  return new AwsError(code, "Rate exceeded", status);
}
