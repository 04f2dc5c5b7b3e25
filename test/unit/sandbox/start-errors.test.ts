import { expect, test } from "vitest";
import { findStartError } from "../../../src/sandbox/kubernetes/pods/start-errors.ts";

const sources = { secret: { get: () => ({ kind: "Secret", data: {} }) }, configmap: { get: () => undefined } };
const key = { env: [{ name: "A", valueFrom: { secretKeyRef: { name: "login", key: "password" } } }] };

test.each([
  [{ containers: [key] }, { kind: "Secret", name: "login", key: "password" }],
  [{ volumes: [{ name: "v", configMap: { name: "settings" } }] }, { kind: "ConfigMap", name: "settings" }],
  [{ containers: [{ image: "app:missing" }] }, undefined],
])("a start error holds the missing reference as data (%#)", (spec, missing) => {
  const error = findStartError({ metadata: { namespace: "shop" }, spec }, sources);
  expect([typeof error.message, error.missing]).toEqual(["string", missing]);
});
