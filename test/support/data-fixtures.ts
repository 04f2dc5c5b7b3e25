import { rmSync } from "node:fs";
import { hostEnvironment } from "../../src/drivers/host-environment.ts";
import { loadSpec } from "../../src/index.ts";
import { succeeded, words } from "./folder.ts";

export const claim = (name, metadata = {}) => ({
  apiVersion: "v1",
  kind: "PersistentVolumeClaim",
  metadata: { name, ...metadata },
  spec: { accessModes: ["ReadWriteOnce"], storageClassName: "disk", resources: { requests: { storage: "10Gi" } } },
});

export const configMap = (name, metadata = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, ...metadata },
});

export const statefulSet = (name, replicas, policy) => ({
  apiVersion: "apps/v1",
  kind: "StatefulSet",
  metadata: { name },
  spec: {
    replicas,
    serviceName: name,
    podManagementPolicy: "Parallel",
    selector: { matchLabels: { app: name } },
    persistentVolumeClaimRetentionPolicy: policy,
    template: {
      metadata: { labels: { app: name } },
      spec: { terminationGracePeriodSeconds: 1, containers: [{ name, image: "ghcr.io/example/db:1" }] },
    },
    volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim("data").spec }],
  },
});

export const crd = (group, kind) => ({
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: { name: `${kind.toLowerCase()}s.${group}` },
  spec: {
    group,
    scope: "Namespaced",
    names: { kind, plural: `${kind.toLowerCase()}s` },
    versions: [{ name: "v1", served: true, storage: true, schema: { openAPIV3Schema: { type: "object" } } }],
  },
});

const documents = (objects) => objects.map((object) => `---\n${JSON.stringify(object)}\n`).join("");

/** A platform with a folder and a namespace of its own, on the sandbox's cluster. */
export class Tenant {
  constructor(box, name) {
    Object.assign(this, { box, name, file: `${name}/slipway.yaml` });
    box.write(this.file, `{slipway: 1, name: ${name}, kubernetes: "1.34", existing: {context: data}}`);
  }

  set(edits) {
    this.box.set(edits, this.file);
  }

  manifests(...objects) {
    this.box.write(`${this.name}/k8s/all.yaml`, documents([configMap("anchor"), ...objects]));
    this.set({ manifests: ["./k8s"] });
  }

  chart(release, ...objects) {
    rmSync(this.box.path(this.name, release), { recursive: true, force: true });
    this.box.write(`${this.name}/${release}/Chart.yaml`, `{apiVersion: v2, name: ${release}, version: 0.1.0}`);
    this.box.write(`${this.name}/${release}/templates/all.yaml`, documents(objects));
    this.set({ charts: { [release]: { chart: `./${release}` } } });
  }

  async attempt(args, env = {}) {
    return this.box.slipway([...words(args), "-f", this.file], { env: { ...(await this.box.variables()), ...env } });
  }

  async run(args, env) {
    return succeeded(await this.attempt(args, env)).stdout;
  }

  async plan(flags = "") {
    const { changes, kept } = JSON.parse(await this.run(`plan --json${flags}`));
    return {
      changes: changes.map(({ action, address }) => `${action} ${address}`).sort(),
      kept: kept?.map(({ id }) => id).sort(),
    };
  }

  /** Runs `up` or `down` of the library, and does something while its question is open. */
  async asking(operation, meanwhile, options = {}) {
    const loaded = await loadSpec(this.box.path(this.file));
    const environment = hostEnvironment(loaded.dir, await this.box.variables(), () => {});
    return operation(loaded, { ...options, environment, approve: () => meanwhile().then(() => true) });
  }

  async kubectl(args, ...objects) {
    return succeeded(await this.box.tool(`kubectl -n ${this.name} ${args}`, { input: documents(objects) })).stdout;
  }

  async get(what) {
    return JSON.parse(await this.kubectl(`get ${what} -o json`));
  }

  /** The names of the objects of a kind that are not being deleted. */
  async names(kind) {
    const { items } = await this.get(kind);
    return items.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
  }

  async ownerReference(what) {
    const { apiVersion, kind, metadata } = await this.get(what);
    return { ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }] };
  }

  /** The cluster has no provisioner, so each PVC that a pod mounts needs a PersistentVolume. */
  volumesFor(...claims) {
    const volume = (name) => ({
      apiVersion: "v1",
      kind: "PersistentVolume",
      metadata: { name: `${this.name}-${name}` },
      spec: {
        accessModes: ["ReadWriteOnce"],
        storageClassName: "disk",
        capacity: { storage: "10Gi" },
        hostPath: { path: `/data/${name}` },
        claimRef: { namespace: this.name, name },
      },
    });
    return this.kubectl("apply -f -", ...claims.map(volume));
  }
}
