import { hasStatus } from "../../drivers/kubernetes/transport.ts";

/** A `catch` handler that ignores one status of the API server, and rethrows any other error. */
export function ignoreStatus(status: number): (error: unknown) => void {
  return (error) => {
    if (!hasStatus(error, status)) throw error;
  };
}
