import type { Finding } from "../diagnostics/finding.ts";
import { checkAzure } from "./aks/objects.ts";
import type { ObjectFacts } from "./facts/objects.ts";
import { checkRoutes } from "./routes/index.ts";
import { checkWorkloads } from "./workloads/index.ts";

export function checkObjects(facts: ObjectFacts): Finding[] {
  return [...checkRoutes(facts), ...checkWorkloads(facts), ...checkAzure(facts)];
}
