import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { slipwayHome } from "../../src/drivers/toolchain/install.ts";
import { CLI, example, Folder } from "../../test/support/folder.ts";
import { type Figure, type Job, runsOf, type Sample, sideBySide, time } from "../measure.ts";

const APPS = 1000;

const BLUEPRINTS = {
  packages: ["@aws-quickstart/eks-blueprints@1.19.0", "aws-cdk-lib@2.261.0", "constructs@10"],
  program: `
const cdk = require("aws-cdk-lib");
const bp = require("@aws-quickstart/eks-blueprints");
const [account, region] = ["111122223333", "us-east-1"];
const zones = { ["availability-zones:account=" + account + ":region=" + region]: ["us-east-1a", "us-east-1b"] };
const app = new cdk.App({ outdir: "out", context: zones });
const version = cdk.aws_eks.KubernetesVersion.V1_34;
const objects = ([name, image, port, path], order) => {
  const [metadata, labels] = [{ name, namespace: "loja" }, { app: name }];
  const alb = { scheme: "internet-facing", "target-type": "ip", "group.name": "loja", "group.order": String(order) };
  const annotations = Object.fromEntries(Object.entries(alb).map(([key, value]) => ["alb.ingress.kubernetes.io/" + key, value]));
  const template = { metadata: { labels }, spec: { containers: [{ name, image, ports: [{ containerPort: port }] }] } };
  const paths = [{ path, pathType: "Prefix", backend: { service: { name, port: { number: port } } } }];
  return [
    { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { replicas: 2, selector: { matchLabels: labels }, template } },
    { apiVersion: "v1", kind: "Service", metadata, spec: { selector: labels, ports: [{ port }] } },
    { apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata: { ...metadata, annotations }, spec: { ingressClassName: "alb", rules: [{ http: { paths } }] } },
  ];
};
const apps = [["api", "ghcr.io/example/api:1.4", 8080, "/api"], ["web", "public.ecr.aws/nginx/nginx:stable", 80, "/"]];
const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "loja" } };
bp.EksBlueprint.builder().account(account).region(region).version(version)
  .clusterProvider(new bp.MngClusterProvider({ version, minSize: 2, maxSize: 4, instanceTypes: [new cdk.aws_ec2.InstanceType("t3.medium")] }))
  .addOns(
    new bp.addons.VpcCniAddOn({ version: "v1.20.4-eksbuild.1" }), new bp.addons.CoreDnsAddOn("v1.12.3-eksbuild.1"),
    new bp.addons.KubeProxyAddOn("v1.34.0-eksbuild.2"), new bp.addons.EksPodIdentityAgentAddOn("v1.3.9-eksbuild.3"),
    new bp.addons.AwsLoadBalancerControllerAddOn(),
    { deploy: ({ cluster }) => void cluster.addManifest("apps", namespace, ...apps.flatMap(objects)) })
  .buildAsync(app, "shop").then(() => app.synth());
`,
};

const CDK8S = {
  packages: ["cdk8s@2.70.106", "cdk8s-plus-33@2.5.57", "constructs@10"],
  program: `
const { App, Chart, Size } = require("cdk8s");
const plus = require("cdk8s-plus-33");
const { k8s } = plus;
const app = new App({ outdir: "out" });
const chart = new Chart(app, "apps", { namespace: "many" });
for (let index = 0; index < ${APPS}; index++) {
  const name = "app-" + index;
  const resources = { cpu: { request: plus.Cpu.millis(100) }, memory: { request: Size.mebibytes(128) } };
  const containers = [{ image: "example.com/" + name + ":1", portNumber: 8080, resources, readiness: plus.Probe.fromHttpGet("/healthz") }];
  const target = new plus.Deployment(chart, name, { containers });
  const backend = plus.IngressBackend.fromService(target.exposeViaService());
  new plus.Ingress(chart, name + "-route", { className: "nginx" }).addHostRule(name + ".example.com", "/", backend, plus.HttpIngressPathType.PREFIX);
  new plus.HorizontalPodAutoscaler(chart, name + "-scale", { target, minReplicas: 2, maxReplicas: 10, metrics: [plus.Metric.resourceCpu(plus.MetricTarget.averageUtilization(70))] });
  new k8s.KubePodDisruptionBudget(chart, name + "-budget", { spec: { maxUnavailable: k8s.IntOrString.fromNumber(1), selector: { matchLabels: target.matchLabels } } });
}
app.synth();
`,
};

export async function measure(): Promise<Figure[]> {
  const app = (index: number): string =>
    `  app-${index}:\n    image: example.com/app-${index}:1\n    port: 8080\n    health: /healthz\n    autoscale: {min: 2, max: 10, cpu: 70}\n    routes: [{host: app-${index}.example.com, path: /}]\n`;
  const many = `slipway: 1\nname: many\nkubernetes: "1.34"\nexisting: {context: any}\napps:\n${Array.from({ length: APPS }, (_, index) => app(index)).join("")}`;
  return [
    await compare(
      "`render` of the shop",
      example("1-alb-shop.yaml"),
      "CDK EKS Blueprints",
      await peer("blueprints", BLUEPRINTS),
    ),
    await compare("`render` of 1,000 apps", many, "cdk8s", await peer("cdk8s", CDK8S)),
  ];
}

async function compare(what: string, spec: string, peerName: string, job: Job): Promise<Figure> {
  const folder = new Folder(spec);
  try {
    const render = { argv: [process.execPath, CLI, "render", "--out", "out"], cwd: folder.dir };
    const { ours, theirs } = await sideBySide({ ours: render, theirs: job });
    const shown = ({ seconds, peakMb }: Sample): string => `${time(seconds)}, ${Math.round(peakMb)} MB`;
    const ratio = theirs.seconds / ours.seconds;
    return {
      what: `${what}, against ${peerName}`,
      measured: `${ratio.toFixed(1)} times faster (${shown(ours)} against ${shown(theirs)})`,
      method: `wall-clock time and peak resident memory, ${runsOf(ours)}`,
    };
  } finally {
    folder.remove();
  }
}

/** Installs a peer beside our tools on first use. It is never one of our dependencies. */
async function peer(name: string, { packages, program }: { packages: string[]; program: string }): Promise<Job> {
  const cwd = join(slipwayHome(process.env), "peers", name);
  const complete = join(cwd, packages.join("_").replaceAll("/", "_"));
  if (!existsSync(complete)) {
    mkdirSync(cwd, { recursive: true });
    writeFileSync(join(cwd, "package.json"), "{}");
    await execa("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", ...packages], { cwd });
    writeFileSync(complete, "");
  }
  writeFileSync(join(cwd, "main.cjs"), program);
  // Nothing listens on the discard port, so a call to AWS would fail at once.
  const env = {
    CDK_DISABLE_CLI_TELEMETRY: "true",
    AWS_ENDPOINT_URL: "http://127.0.0.1:9",
    JSII_SILENCE_WARNING_DEPRECATED_NODE_VERSION: "1",
  };
  return { argv: [process.execPath, "main.cjs"], cwd, env };
}
