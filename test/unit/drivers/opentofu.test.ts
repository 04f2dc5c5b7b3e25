import { describe, expect, test } from "vitest";
import { RunReport } from "../../../src/drivers/opentofu/messages.ts";
import { planDifferences, withDetails } from "../../../src/drivers/opentofu/plan-details.ts";
import { parseState } from "../../../src/drivers/opentofu/state.ts";

describe("the engine's JSON stream", () => {
  const change = (type, addr, action) => JSON.stringify({ type, change: { resource: { addr }, action } });

  test("gives the planned changes, marks drift, and leaves out reads", () => {
    const report = new RunReport();
    report.read(change("resource_drift", "aws_subnet.a", "update"));
    report.read(change("resource_drift", "aws_vpc.only_drifted", "update"));
    report.read(change("planned_change", "aws_subnet.a", "update"));
    report.read(change("planned_change", "aws_eks_cluster.main", "replace"));
    report.read(change("planned_change", "data.aws_subnets.x", "read"));
    expect(report.changes).toEqual([
      { address: "aws_eks_cluster.main", action: "replace", drifted: false },
      { address: "aws_subnet.a", action: "update", drifted: true },
    ]);
  });

  test("keeps the engine's own errors and a crash's lines, but no warnings", () => {
    const report = new RunReport();
    report.read(JSON.stringify({ diagnostic: { severity: "warning", summary: "deprecated" } }));
    report.read(
      JSON.stringify({ diagnostic: { severity: "error", summary: "refused", detail: "why", address: "a.b" } }),
    );
    report.read("{panic: torn line");
    expect(report.errorText()).toBe("a.b: refused\nwhy\n{panic: torn line");
  });
});

describe("plan details", () => {
  const details = (change) =>
    withDetails(planDifferences({ resource_changes: [{ address: "a.b", change }] }).get("a.b")).details;

  test("name what differs, and what forces a replacement", () => {
    expect(
      details({
        before: { id: "1", types: ["a"], scaling: [{ min: 1, max: 3 }], note: "" },
        after: { types: ["b"], scaling: [{ min: 2, max: 3 }], note: null },
        after_unknown: { id: true },
        replace_paths: [["types"]],
      }),
    ).toEqual(['types: ["a"] -> ["b"] (forces replacement)', "scaling.0.min: 1 -> 2"]);
  });

  test("never show a sensitive value, on either side or inside a list", () => {
    const lines = details({
      before: { key: "old-secret", list: ["x", "old-secret"], nested: { deep: "old-secret" } },
      after: { key: "new-secret", list: ["x", "new-secret"], nested: { deep: "new-secret" } },
      before_sensitive: { key: true },
      after_sensitive: { list: [false, true], nested: true },
    });
    expect(lines).toEqual(["key: (sensitive)", "list: (sensitive)", "nested: (sensitive)"]);
  });
});

describe("a state file", () => {
  test("gives managed resources by address, and no sensitive output", () => {
    const instances = [{ index_key: "a", attributes: { id: "1" } }];
    const file = {
      version: 4,
      outputs: { open: { value: 1 }, hidden: { value: 2, sensitive: true } },
      resources: [
        { mode: "managed", module: "module.m", type: "t", name: "n", instances },
        { mode: "data", type: "t", name: "n", instances },
      ],
    };
    const state = parseState(JSON.stringify(file), "here");
    expect([...state.resources]).toEqual([['module.m.t.n["a"]', { id: "1" }]]);
    expect(state.outputs).toEqual({ open: 1 });
  });

  test.each(['{"version": 4, "resou', "null", '{"version": 5}'])("%s is refused, never taken as empty", (text) => {
    expect(() => parseState(text, "x.tfstate")).toThrow("x.tfstate is not a state file");
  });
});
