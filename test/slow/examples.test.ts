import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/folder.ts";
import { Sandbox } from "../support/sandbox.ts";
import { awsOf, createVpc } from "../support/vpc.ts";

const ENV_FILES = { "4-aks": ["--env-file", "4-aks.vars.sh"] };

test.for(["1-alb-shop", "2-eks-full", "3-launch-template", "4-aks", "5-nginx-hosts"])(
  "examples/%s.yaml goes up, plans empty and goes down",
  async (name) => {
    const box = new Sandbox();
    onTestFinished(() => box.stop());
    cpSync(join(ROOT, "examples"), box.dir, { recursive: true });
    let env = {};
    if (name === "3-launch-template") {
      const { aws, ec2 } = await awsOf(await box.start());
      env = await createVpc(ec2);
      aws.close();
    }
    const run = (...args) => box.run([...args, "-f", `${name}.yaml`, ...(ENV_FILES[name] ?? [])], { env });
    await run("up", "--yes");
    expect(JSON.parse((await run("plan", "--json")).stdout).changes).toEqual([]);
    expect((await run("down", "--yes")).stdout).toMatch(/Nothing (else )?is left/);
  },
);
