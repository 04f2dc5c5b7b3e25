import { minorOf } from "../../kubernetes/versions.ts";
import type { Addon } from "./model.ts";
import type { AddonOffer } from "./observed.ts";

type Offers = Readonly<Record<string, AddonOffer>>;

const CNI = "vpc-cni";

/** For an intermediate minor. A pin is meant for the spec's version: it is used where it fits, and EKS's default elsewhere. */
export function addonsAt(
  version: string,
  resolved: readonly Addon[],
  applied: readonly Addon[],
  offers: Offers = {},
): Addon[] {
  return resolved.flatMap((addon): Addon[] => {
    const now = applied.find(({ name }) => name === addon.name);
    // Its configuration may be written for the newer version as well.
    if (now?.kubernetes === version) return [now];
    const offer = offers[addon.name];
    if (offer?.versions.length === 0 || addon.version === undefined) return now ? [now] : [];
    if (!addon.pinned || !offer || offer.versions.includes(addon.version)) return [addon];
    return [{ ...addon, version: offer.default, pinned: false, configuration: now?.configuration }];
  });
}

/**
 * The VPC CNI is updated one minor at a time: the newest offered version of each minor between two lists of add-ons.
 * A step keeps the old add-on's other fields, so that a resumed run does not take it for the final choice.
 */
export function cniSteps(from: readonly Addon[], to: readonly Addon[], offers: Offers = {}): Addon[] {
  const [old, next] = [from, to].map((addons) => addons.find(({ name }) => name === CNI));
  if (!old?.version || !next?.version) return [];
  const steps: Addon[] = [];
  for (let minor = minorOf(old.version) + 1; minor < minorOf(next.version); minor++) {
    const version = offers[CNI]?.versions.find((offered) => minorOf(offered) === minor);
    if (version) steps.push({ ...old, version });
  }
  return steps;
}

export function withAddon(addons: readonly Addon[], addon: Addon | undefined): Addon[] {
  return addons.map((other) => (other.name === addon?.name ? addon : other));
}
