import { randomBytes } from "node:crypto";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT, succeeded } from "../support/folder.ts";
import { get } from "../support/http.ts";
import { Sandbox, withoutValidationRecords } from "../support/sandbox.ts";
import { sequence } from "../support/sequence.ts";

sequence();

const SECRET = randomBytes(15).toString("hex");
/** Plain, and as it shows inside base64 at each of the three offsets. */
const FORMS = [SECRET, ...["", "x", "xx"].map((lead) => btoa(lead + SECRET).slice(4, -4))];
const holdsSecret = (text) => FORMS.some((form) => text.includes(form));

describe("the production example's production", () => {
  const box = new Sandbox("extends: ./production.yaml\n");
  const printed = [];
  const commandLines = new Set();
  let watch;
  let before;

  async function run(args) {
    const result = await box.run(`${args} --verbose`, { env: { DATABASE_PASSWORD: SECRET } });
    printed.push(result.all);
    return result;
  }

  beforeAll(async () => {
    cpSync(join(ROOT, "examples/production"), box.dir, { recursive: true });
    box.set({ "charts.alerts.values.settings.password": "${secret:DATABASE_PASSWORD}" });
    await box.start();
    await box.toolJson("aws route53 create-hosted-zone --name example.com --caller-reference test");
    before = await box.inventory();
    watch = setInterval(() => {
      for (const pid of readdirSync("/proc").filter((entry) => /^\d+$/.test(entry))) {
        try {
          commandLines.add(readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " "));
        } catch {
          // The process has exited.
        }
      }
    }, 100);
  });

  afterAll(() => {
    clearInterval(watch);
    return box.stop();
  });

  test("is created from a saved plan, serves, and plans empty", async () => {
    await run("plan --out plan.json --html plan.html --markdown");
    await run("up --plan plan.json");
    const { endpoints } = JSON.parse((await run("status --json")).stdout);
    const ca = readFileSync((await box.variables()).SLIPWAY_SANDBOX_CA);
    expect((await get(endpoints[0].httpsUrl, { host: "api.example.com", ca })).json.workload).toBe("api");
    await run("plan --json --detailed-exitcode");
  });

  test("the secret reaches the app and the chart, and no output, log, rendered file, state or command line", async () => {
    for (const object of ["-n shop get secret/api-env", "-n monitoring get configmap/alerts"]) {
      expect(holdsSecret(succeeded(await box.tool(`kubectl ${object} -o json`)).stdout)).toBe(true);
    }
    for (const command of ["render --out offline", "render --out live --live", "render --spec", "check", "kubeconfig"])
      await run(command);
    succeeded(await box.tool("aws s3 cp s3://example-platform-state/slipway/production/terraform.tfstate state.json"));
    // The cluster's own database holds its Secrets.
    const files = readdirSync(box.dir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => relative(box.dir, join(entry.parentPath, entry.name)))
      .filter((path) => !path.includes("/member/"));
    expect(files.filter((path) => /logs\/.*-up\.log$|^state\.json$|^live\/manifests\/app-api/.test(path))).toHaveLength(
      3,
    );
    expect(files.filter((path) => holdsSecret(readFileSync(box.path(path))))).toEqual([]);
    expect(printed.filter(holdsSecret)).toEqual([]);
    expect([...commandLines].some((line) => /helm upgrade/.test(line))).toBe(true);
    expect([...commandLines].filter(holdsSecret)).toEqual([]);
  });

  test("is deleted completely, without the secret's variable", async () => {
    await box.run("down --yes");
    expect(withoutValidationRecords(await box.inventory())).toEqual({
      ...before,
      "s3:bucket": ["example-platform-state"],
    });
  });
});
