import { minorOf } from "../kubernetes/versions.ts";

export interface EksVersion {
  /** Such as `1.34`. */
  version: string;
  /** The days, as YYYY-MM-DD, on which each kind of support ends. */
  standardUntil: string;
  extendedUntil: string;
}

export type Support = "standard" | "extended" | "ended";

/** Oldest first. From endoflife.date's Amazon EKS page, as of 2026-12. */
export const EKS_VERSIONS: readonly EksVersion[] = [
  { version: "1.29", standardUntil: "2025-03-23", extendedUntil: "2026-03-23" },
  { version: "1.30", standardUntil: "2025-07-23", extendedUntil: "2026-07-23" },
  { version: "1.31", standardUntil: "2025-11-26", extendedUntil: "2026-11-26" },
  { version: "1.32", standardUntil: "2026-03-23", extendedUntil: "2027-03-23" },
  { version: "1.33", standardUntil: "2026-07-29", extendedUntil: "2027-07-29" },
  { version: "1.34", standardUntil: "2026-12-02", extendedUntil: "2027-12-02" },
  { version: "1.35", standardUntil: "2027-03-27", extendedUntil: "2028-03-27" },
  { version: "1.36", standardUntil: "2027-08-02", extendedUntil: "2028-08-02" },
];

export const OLDEST_EKS_VERSION = "1.29";
export const NEWEST_EKS_VERSION = "1.36";

/** How many minors a kubelet may trail its API server. */
export const KUBELET_SKEW = 3;

export function eksVersion(version: string): EksVersion | undefined {
  return EKS_VERSIONS.find((known) => known.version === version);
}

/** Undefined for a version that is newer than the catalog. */
export function supportOn(version: string, today: string): Support | undefined {
  const known = eksVersion(version);
  if (!known) return minorOf(version) < minorOf(OLDEST_EKS_VERSION) ? "ended" : undefined;
  if (today < known.standardUntil) return "standard";
  return today < known.extendedUntil ? "extended" : "ended";
}
