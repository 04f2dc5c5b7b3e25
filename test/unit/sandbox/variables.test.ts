import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { shellScript } from "../../../src/sandbox/client/shell.ts";
import { installerVariables, withoutRedirects } from "../../../src/sandbox/client/variables.ts";

test("whatever could aim a tool elsewhere is dropped", () => {
  const dropped =
    "AWS_PROFILE AWS_ENDPOINT_URL_EKS TF_VAR_x TF_DATA_DIR KUBECONFIG HELM_KUBEAPISERVER https_proxy ALL_PROXY KUBERNETES_SERVICE_HOST";
  const kept = { PATH: "/bin", HOME: "/home/me", SLIPWAY_HOME: "/cache" };
  expect(withoutRedirects({ ...kept, ...Object.fromEntries(dropped.split(" ").map((name) => [name, "x"])) })).toEqual(
    kept,
  );
});

test("the installer keeps the user's proxy, but not a sandbox's", () => {
  expect(installerVariables({ HTTP_PROXY: "p", AWS_PROFILE: "x" })).toEqual({ HTTP_PROXY: "p" });
  expect(installerVariables({ HTTP_PROXY: "p", SLIPWAY_SANDBOX_CA: "c" })).toEqual({ SLIPWAY_SANDBOX_CA: "c" });
});

test("any text comes back from a real shell unchanged", () => {
  const values = fc.sample(fc.string({ unit: fc.constantFrom(..."a '\"\\$`;\n()é*") }), { seed: 1, numRuns: 200 });
  const set = Object.fromEntries(values.map((value, index) => [`V${index}`, value]));
  const script = shellScript({ set, unset: ["GONE", "not a name"] }, "sh");
  const prints = ["GONE", ...Object.keys(set)].map((name) => `printf '%s\\0' "\${${name}-unset}"`).join("\n");
  const printed = execFileSync("/bin/sh", ["-ec", script + prints], { env: { GONE: "x" }, encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(["unset", ...values]);
});
