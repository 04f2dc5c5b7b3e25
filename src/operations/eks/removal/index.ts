import { step } from "../../context.ts";
import { protectedPlatform } from "../../protect.ts";
import type { Change, Leftover } from "../../reports.ts";
import type { RemovalPlan } from "../../target.ts";
import { findNamesake, namesakeError } from "../namesakes.ts";
import type { EksPlatform } from "../platform.ts";
import { RECORD_ADDRESS } from "../record.ts";
import { ownRecords, recordAddress, removeOwnRecords } from "./dns-records.ts";
import { keptKey, leftoverOf } from "./leftovers.ts";
import { named, Sweeper } from "./sweeper.ts";

const STAGE = "infrastructure";
/** Backups and kept volumes cannot be read without their key. */
const NEVER_DELETED = /^aws_kms_key\./;

export async function planRemoval(platform: EksPlatform): Promise<RemovalPlan> {
  const { context, state, recorded, store } = platform;
  if (recorded?.protect) throw protectedPlatform(recorded.name);
  const namesake = recorded ? undefined : await findNamesake(platform);
  if (namesake?.made === "by slipway") throw namesakeError(platform, namesake);
  const sweeper = new Sweeper(platform);
  const addresses = [...state.resources.keys()].filter((address) => address !== RECORD_ADDRESS).sort();
  const kept = addresses.filter((address) => NEVER_DELETED.test(address));
  const keys = kept.map((address) => state.resources.get(address)?.arn);
  const { orphans, volumes } = await sweeper.find();
  const deletion = (address: string, note?: string): Change => ({
    stage: STAGE,
    layer: "infrastructure",
    action: "delete",
    address,
    ...(note && { note }),
  });
  const records = (await ownRecords(platform.aws, recorded)).flat();
  const changes = [
    ...records.map((record) => deletion(recordAddress(record))),
    ...orphans.map((resource) => deletion(named(resource))),
    ...(context.permissions.deleteVolumes ? volumes.map((volume) => deletion(named(volume), "its data is lost")) : []),
    ...addresses.filter((address) => !kept.includes(address)).map((address) => deletion(address)),
  ];

  async function apply(): Promise<Leftover[]> {
    if (recorded) {
      if (recorded.dns) await step(context, "Remove DNS records", () => removeOwnRecords(platform.aws, recorded));
      await sweeper.beforeDestroy();
      await sweeper.during((await platform.engine()).destroy(recorded, kept));
      store.forgetLocation();
    }
    const rest = await sweeper.sweep("Look for what is left", ({ orphans, volumes }) =>
      context.permissions.deleteVolumes ? [...orphans, ...volumes] : orphans,
    );
    return [
      ...[...rest.orphans, ...rest.declared].map((resource) => leftoverOf(resource)),
      ...rest.volumes.map((volume) => leftoverOf(volume, "it holds data; `down --delete-volumes` deletes it")),
      ...keys.map((arn) => keptKey(String(arn))),
      ...(store.shared && recorded ? [{ kind: "state", id: store.where, kept: "its bucket is never deleted" }] : []),
    ];
  }
  return { changes, apply };
}
