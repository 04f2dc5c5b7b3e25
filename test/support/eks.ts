import { parseDocument } from "yaml";
import { sampleAddonVersions } from "../../src/catalog/eks-addons.ts";
import { specFromText } from "../../src/drivers/files/spec-file.ts";
import { parseStoredModel, storedModel } from "../../src/model/eks/stored.ts";
import { example } from "./folder.ts";

export const EXAMPLES = ["1-alb-shop", "2-eks-full", "3-launch-template"];

const VARIABLES = {
  VPC_ID: "vpc-0a",
  PUBLIC_A: "subnet-0a",
  PUBLIC_B: "subnet-0b",
  PRIVATE_A: "subnet-1a",
  PRIVATE_B: "subnet-1b",
  EXTRA_SG: "sg-0e",
};

/** An example spec with edits such as `{"eks.network.zones": 3}`. An undefined value removes the key. */
export function edited(name, edits = {}) {
  const document = parseDocument(example(`${name}.yaml`));
  for (const [path, value] of Object.entries(edits)) {
    if (value === undefined) document.deleteIn(path.split("."));
    else document.setIn(path.split("."), document.createNode(value));
  }
  return specFromText("slipway.yaml", document.toString(), { variables: VARIABLES });
}

export function shop(edits) {
  return edited("1-alb-shop", edits);
}

/** What a first live run would observe in an account. */
export function account(loaded, more = {}) {
  const { kubernetes, eks } = loaded.spec;
  const names = ["vpc-cni", "kube-proxy", "coredns", "eks-pod-identity-agent", ...Object.keys(eks.addons)];
  const offers = names.map((name) => {
    const versions = sampleAddonVersions(name, kubernetes);
    return [name, { versions, default: versions[0] }];
  });
  return {
    identity: { account: "111122223333", region: eks.region, endpoint: null },
    caller: "arn:aws:iam::111122223333:role/first",
    zones: [..."abcdf"].map((letter) => eks.region + letter),
    addons: { [kubernetes]: Object.fromEntries(offers) },
    ...more,
  };
}

/** The VPC of the third example. `changes` are by subnet id. */
export function existingVpc(changes = {}) {
  const subnets = ["0a", "0b", "1a", "1b"].map((suffix, index) => ({
    id: `subnet-${suffix}`,
    zone: `us-east-1${suffix[1]}`,
    zoneId: `use1-az${(index % 2) + 1}`,
    cidr: `10.9.${index}.0/24`,
    freeAddresses: 251,
    assignsPublicIp: false,
    egress: suffix[0] === "0" ? "internet-gateway" : "other",
    tags: {},
    ...changes[`subnet-${suffix}`],
  }));
  return { cidrs: ["10.9.0.0/16"], dnsHostnames: true, endpoints: [], subnets };
}

/** The Model as the next run reads it. */
export function applied(model) {
  return parseStoredModel(storedModel(model));
}
