import { expect, test } from "vitest";
import { KubeError } from "../../../src/drivers/kubernetes/transport.ts";
import { refusalFix } from "../../../src/operations/cluster/objects/admission.ts";

test.each([
  ["PersistentVolumeClaim", "spec: Forbidden: spec is immutable after creation", /would destroy its data/],
  ["CustomResourceDefinition", 'spec.scope: Invalid value: "Cluster": field is immutable', /would destroy its data/],
  ["StatefulSet", "spec: Forbidden: updates to statefulset spec for fields other than", /--cascade=orphan/],
  ["Deployment", "spec.selector: Invalid value: field is immutable", /delete it first/],
  ["Secret", "data[.dockerconfigjson]: Invalid value", /--dry-run=server/],
  ["Service", "spec.ports: Required value", /field that the message names/],
])("the fix for a %s that the API server refuses with %j", (kind, message, fix) => {
  const object = { apiVersion: "v1", kind, metadata: { name: "a" } };
  expect(refusalFix(object, new KubeError(422, "Invalid", message))).toMatch(fix);
});
