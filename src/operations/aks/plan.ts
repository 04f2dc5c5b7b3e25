import { checkAksChange } from "../../checks/azure/platform.ts";
import { SlipwayError } from "../../diagnostics/error.ts";
import type { Finding } from "../../diagnostics/finding.ts";
import { AKS_BILL_NOTES, aksBill } from "../../model/aks/cost.ts";
import type { AksModel } from "../../model/aks/model.ts";
import { type AksStage, aksStages } from "../../model/aks/stages.ts";
import { costOf } from "../../model/cost.ts";
import { providerConfig } from "../../render/aks/management.ts";
import { azureResources } from "../../render/aks/resources.ts";
import { step } from "../context.ts";
import { judge, refuseErrors } from "../judge.ts";
import { openHealthGate } from "../nodes/gate.ts";
import { preflight, requirePreflight } from "../nodes/preflight.ts";
import type { Change } from "../reports.ts";
import type { InfrastructurePlan, Stage } from "../target.ts";
import { lookBeforeManaging } from "./adopt.ts";
import { liveDiff, stageChanges } from "./changes.ts";
import { makeMove, type OpenCluster } from "./converge.ts";
import { crossplaneChanges, MANAGEMENT_STAGE, setUpCrossplane, surveyCrossplane } from "./crossplane.ts";
import type { Management, Snapshot } from "./management.ts";

const LOOKS_FIRST = "`up` first looks at Azure: it adopts what carries this platform's tag, and refuses what does not";

export function planAks(
  management: Management,
  snapshot: Snapshot,
  openCluster: OpenCluster,
): Promise<InfrastructurePlan> {
  return step(management.context, "Plan infrastructure", async () => {
    const { context, recorded } = management;
    const { model, observed, resources } = snapshot;
    const [first, ...later] = aksStages(model, recorded, observed);
    const opening = first?.moves[0]?.model ?? model;
    const access = [management.credentialsSecret(), providerConfig(model)];
    const [setup, accessDiff, diff, blockers] = await Promise.all([
      surveyCrossplane(management),
      liveDiff(management, MANAGEMENT_STAGE, access),
      liveDiff(management, "infrastructure", azureResources(opening), resources),
      preflightAll(management, openCluster, later),
    ]);
    const prepare = async (): Promise<void> => {
      await setUpCrossplane(management, setup);
      if (accessDiff.changes.length > 0)
        for (const object of access) await management.client.apply(object, { strict: true });
    };
    let gate: (() => Promise<void>) | undefined;
    const applyLater = async (stage: AksStage): Promise<void> => {
      const cluster = await openCluster();
      if (cluster) {
        gate ??= await openHealthGate(context, cluster);
        await requirePreflight(context, cluster, { kubernetes: stage.upgradesTo, drains: stage.evicts === true });
      }
      await applyStage(management, openCluster, stage);
      await gate?.();
    };
    const firstChanges = [
      ...diff.changes.map((change) => noted(change, recorded)),
      ...(first ? stageChanges(first, opening, resources) : []),
    ];
    const stages: Stage[] = [
      { name: MANAGEMENT_STAGE, changes: [...crossplaneChanges(setup), ...accessDiff.changes], apply: prepare },
      { name: "infrastructure", changes: firstChanges, apply: () => applyFirst(management, openCluster, later) },
    ];
    let from = first?.moves.at(-1)?.model ?? model;
    for (const stage of later) {
      stages.push({ name: stage.name, changes: stageChanges(stage, from, resources), apply: () => applyLater(stage) });
      from = stage.moves.at(-1)?.model ?? from;
    }
    const findings = [
      ...checkAksChange(context.loaded, model, resources),
      ...accessDiff.findings,
      ...diff.findings,
      ...blockers,
    ];
    const before = aksBill(observed.cluster && recorded, observed);
    return { stages, findings, cost: costOf(before, aksBill(model, observed), AKS_BILL_NOTES) };
  });
}

function noted(change: Change, recorded: AksModel | undefined): Change {
  const isFirstLook = !recorded && change.action === "create" && change.address.startsWith("ResourceGroup/");
  return isFirstLook ? { ...change, note: LOOKS_FIRST } : change;
}

/** Against the last minor, since whatever that one removes must be mended before the first step too. */
async function preflightAll(
  { context }: Management,
  openCluster: OpenCluster,
  stages: readonly AksStage[],
): Promise<Finding[]> {
  const cluster = stages.length > 0 ? await openCluster() : undefined;
  const kubernetes = stages.findLast(({ upgradesTo }) => upgradesTo)?.upgradesTo;
  return cluster ? preflight(context, cluster, { kubernetes, drains: stages.some(({ evicts }) => evicts) }) : [];
}

/** Looking at Azure may find more than the plan knew of, so this stage is worked out again afterwards. */
async function applyFirst(management: Management, openCluster: OpenCluster, shown: readonly AksStage[]): Promise<void> {
  const { context, recorded } = management;
  const found = await lookBeforeManaging(management, (await management.snapshot()).model);
  const { model, observed, resources } = await management.snapshot();
  if (found)
    refuseErrors(judge(context, checkAksChange(context.loaded, model, resources)), "nothing was changed in Azure");
  const [first, ...later] = aksStages(model, recorded, observed);
  if (!first) return;
  // Written first, so that `down` knows the subscription of whatever a killed run leaves.
  if (!recorded) await management.record({ ...model, protect: false });
  await applyStage(management, openCluster, first);
  const unseen = later.filter(({ name }) => !shown.some((stage) => stage.name === name));
  if (unseen.length === 0) return;
  throw new SlipwayError(
    `The cluster that Azure holds is now managed, but differs from the spec by stages that the plan could not show: ${unseen.map(({ name }) => name).join(", ")}.`,
    {
      fix: "Run `slipway up` again to see them and go on.",
    },
  );
}

async function applyStage(management: Management, openCluster: OpenCluster, { moves }: AksStage): Promise<void> {
  for (const move of moves) await makeMove(management, openCluster, move);
  const model = moves.at(-1)?.model;
  if (model) await management.record({ ...model, grant: (await management.snapshot()).observed.grant });
}
