import { delimiter, join } from "node:path";
import type { Variables } from "../../drivers/environment.ts";
import type { Layout } from "../protocol/layout.ts";
import type { DaemonRecord } from "../protocol/record.ts";

/** Variables that could point a tool at a real cloud, cluster or registry, or send its traffic through another host. */
const REDIRECTS =
  /^(AWS_|TF_|TOFU_|OPENTOFU_|HELM_|KUBE_|KUBERNETES_|AZURE_|ARM_|KUBECONFIG$|TERRAFORM_CONFIG$|BOTO_CONFIG$)/;
const PROXIES = /^(https?|all|no|ftp|grpc)_proxy$/i;

export function isRedirect(name: string): boolean {
  return REDIRECTS.test(name) || PROXIES.test(name);
}

export function withoutRedirects(variables: Variables): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name]) => !isRedirect(name)));
}

/** The installer keeps the user's proxy, unless that is one which an earlier `sandbox env` set. */
export function installerVariables(variables: Variables): Variables {
  const keepsProxy = variables.SLIPWAY_SANDBOX_CA === undefined;
  const proxies = Object.entries(variables).filter(([name]) => keepsProxy && PROXIES.test(name));
  return { ...withoutRedirects(variables), ...Object.fromEntries(proxies) };
}

/** Keeps an SDK away from `~/.aws` and from the instance metadata service. */
export function sdkIsolation(layout: Layout): Variables {
  return {
    AWS_CONFIG_FILE: layout.awsConfig,
    AWS_SHARED_CREDENTIALS_FILE: layout.awsCredentials,
    AWS_EC2_METADATA_DISABLED: "true",
  };
}

/** The variables that point tools at the sandbox. */
export function sandboxVariables(layout: Layout, record: DaemonRecord, region: string, path = ""): Variables {
  const folders = path.split(delimiter).filter((folder) => folder && folder !== layout.bin);
  return {
    PATH: [layout.bin, ...folders].join(delimiter),
    AWS_ENDPOINT_URL: record.awsUrl,
    // OpenTofu's S3 backend reads only this one when it assumes a profile's role.
    AWS_ENDPOINT_URL_STS: record.awsUrl,
    AWS_ACCESS_KEY_ID: record.credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: record.credentials.secretAccessKey,
    AWS_REGION: region,
    AWS_DEFAULT_REGION: region,
    ...sdkIsolation(layout),
    // S3 Control prefixes the endpoint's host with the account ID.
    // The frontend receives those calls as a proxy, and forwards nothing.
    HTTP_PROXY: record.awsUrl,
    NO_PROXY: "127.0.0.1,localhost",
    TF_CLI_CONFIG_FILE: layout.tofuConfig,
    CHECKPOINT_DISABLE: "1",
    KUBECONFIG: layout.kubeconfig,
    KUBECACHEDIR: join(layout.root, "kube-cache"),
    HELM_CACHE_HOME: join(layout.root, "helm", "cache"),
    HELM_CONFIG_HOME: join(layout.root, "helm", "config"),
    HELM_DATA_HOME: join(layout.root, "helm", "data"),
    SLIPWAY_CHART_MIRROR: record.chartMirrorUrl,
    SLIPWAY_SANDBOX_CA: layout.authority,
  };
}
