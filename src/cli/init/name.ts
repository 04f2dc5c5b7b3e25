import { randomBytes } from "node:crypto";
import { homedir, tmpdir } from "node:os";
import { basename, dirname } from "node:path";

const MAX_LENGTH = 24;
/** Folders that many projects have. Two platforms of one name cannot share a cluster or a region. */
const GENERIC =
  /^(deploy(ments?)?|infra(structure)?|k8s|kube(rnetes)?|ops|devops|platforms?|clusters?|config|manifests|terraform|iac|slipway|envs?|environments|aws|azure|eks|aks|apps?|src|code|projects?|repos?|work(space)?|ci|)$/;
const ENVIRONMENT = /^(prod(uction)?|stag(e|ing)|dev(elopment)?|test|qa)$/;

/** A name for the spec in an absolute `dir`, from the nearest folder that names a project: `shop/deploy/prod` gives `shop-prod`. */
export function defaultName(dir: string): string {
  let suffix = "";
  for (let folder = dir; ![dirname(folder), homedir(), tmpdir()].includes(folder); folder = dirname(folder)) {
    const word = basename(folder)
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .replace(/^[^a-z]+/, "");
    if (ENVIRONMENT.test(word)) suffix ||= `-${word}`;
    else if (!GENERIC.test(word)) return word.slice(0, MAX_LENGTH - suffix.length).replace(/-$/, "") + suffix;
  }
  return `platform-${randomBytes(3).toString("hex")}`;
}
