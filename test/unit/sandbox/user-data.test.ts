import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readUserData } from "../../../src/sandbox/aws/eks/user-data.ts";

const read = (text, os) => readUserData(Buffer.from(text), os);
const mime = (...parts) =>
  `MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary="X"\n\n${parts.map(([type, text]) => `--X\nContent-Type: ${type}\n\n${text}\n`).join("")}--X--\n`;
const nodeConfig = (spec) => `apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: ${JSON.stringify(spec)}\n`;
const BOOTSTRAP = `#!/bin/bash\nCA=Q0E=\n/etc/eks/bootstrap.sh \\\n  --b64-cluster-ca $CA 'shop' \\\n  --kubelet-extra-args '--node-labels=a=1,b=2 --register-with-taints=gpu=true:NoSchedule --max-pods=58'`;

test("later NodeConfig parts win", async () => {
  const first = nodeConfig({
    cluster: { name: "old", cidr: "172.20.0.0/16" },
    kubelet: { flags: ["--node-labels=a=1"] },
  });
  const second = nodeConfig({ cluster: { name: "shop" }, kubelet: { config: { maxPods: 20 } } });
  const parts = mime(
    ["application/node.eks.aws", first],
    ["text/x-shellscript", "#!/bin/sh"],
    ["application/node.eks.aws", second],
  );
  const settings = { cluster: "shop", serviceCidr: "172.20.0.0/16", maxPods: 20, labels: { a: "1" } };
  expect(await read(parts, "al2023")).toMatchObject(settings);
  expect(await read(gzipSync(parts), "al2023")).toMatchObject(settings);
});

test("bootstrap.sh is read with its options, bare or in MIME", async () => {
  const taints = [{ key: "gpu", value: "true", effect: "NoSchedule" }];
  const settings = { cluster: "shop", authority: "Q0E=", maxPods: 58, labels: { a: "1", b: "2" }, taints };
  expect(await read(BOOTSTRAP, "al2")).toMatchObject(settings);
  expect(await read(mime(["text/x-shellscript", BOOTSTRAP]), "al2")).toMatchObject(settings);
});

test("Bottlerocket reads TOML and nothing else", async () => {
  const toml =
    '[settings.kubernetes]\ncluster-name = "shop"\n[settings.kubernetes.node-taints]\nedge = ["true:NoSchedule"]';
  const taints = [{ key: "edge", value: "true", effect: "NoSchedule" }];
  expect(await read(toml, "bottlerocket")).toMatchObject({ cluster: "shop", taints });
  await expect(read(mime(["text/x-shellscript", BOOTSTRAP]), "bottlerocket")).rejects.toThrow("TOML");
});

test.each([
  ["al2023", "bootstrap.sh, which it lacks", BOOTSTRAP],
  [
    "al2023",
    "a NodeConfig under the wrong type",
    mime(["text/x-shellscript", nodeConfig({ cluster: { name: "shop" } })]),
  ],
  ["al2", "a NodeConfig", nodeConfig({ cluster: { name: "shop" } })],
  ["al2", "a call that is commented out", "#!/bin/bash\n# /etc/eks/bootstrap.sh shop"],
  ["al2", "a script without a first line", "/etc/eks/bootstrap.sh shop"],
])("%s joins no cluster with %s", async (os, _, text) => {
  expect((await read(text, os)).cluster).toBeUndefined();
});
