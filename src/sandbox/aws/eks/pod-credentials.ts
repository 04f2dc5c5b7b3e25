import { type Aws, unlessNotFound } from "../../../drivers/aws/clients.ts";
import type { Pod } from "../../../kubernetes/objects.ts";
import type { PodCredentials } from "../../controllers/aws-controller.ts";
import { environmentOf } from "../../controllers/aws-controller.ts";
import { runsImage } from "../../kubernetes/pods/spec.ts";
import { ACCOUNT, type Principal } from "../call.ts";
import { type Role, sessionOf } from "../identities.ts";
import { instanceIdOf } from "../instances.ts";
import { decide } from "../policy.ts";
import { IRSA_VARIABLE, POD_IDENTITY_VARIABLE } from "./identity-webhook.ts";
import { associationFor, sessionTagsOf, trustingRole } from "./pod-identity.ts";
import type { EksCluster, EksState, RunningCluster } from "./state.ts";

export const STS_AUDIENCE = "sts.amazonaws.com";

export function podCredentials(state: EksState, cluster: RunningCluster): PodCredentials {
  const sessions = new Map<string, Aws>();
  cluster.plane.signal.addEventListener("abort", () => {
    for (const aws of sessions.values()) aws.close();
  });
  return {
    async forPod(pod: Pod, region: string = cluster.region): Promise<Aws | undefined> {
      const principal = await principalOf(state, cluster, pod);
      if (!principal) return undefined;
      const key = JSON.stringify([region, principal]);
      if (!sessions.has(key)) {
        const keys = state.cloud.keyring.issue(principal);
        sessions.set(
          key,
          state.cloud.awsAs(region, async () => keys),
        );
      }
      return sessions.get(key);
    },
  };
}

/** Goes through the SDKs' chain: a web identity, the Pod Identity agent, and last the instance's own role. */
async function principalOf(state: EksState, cluster: RunningCluster, pod: Pod): Promise<Principal | undefined> {
  const { namespace } = pod.metadata;
  const { serviceAccountName = "default", nodeName, hostNetwork } = pod.spec ?? {};

  const irsaRole = environmentOf(pod, IRSA_VARIABLE);
  if (irsaRole) {
    const role = await roleForWebIdentity(
      state,
      cluster,
      irsaRole,
      `system:serviceaccount:${namespace}:${serviceAccountName}`,
    );
    return role && sessionOf(role, serviceAccountName);
  }
  if (environmentOf(pod, POD_IDENTITY_VARIABLE)) {
    const isAgent = runsImage("eks-pod-identity-agent");
    const agents = cluster.plane.readyPods((other) => other.spec?.nodeName === nodeName && isAgent(other));
    const association = agents.length > 0 ? associationFor(cluster, namespace, serviceAccountName) : undefined;
    const role = association && (await trustingRole(state, cluster, association));
    return (
      role && {
        ...sessionOf(role, `eks-${cluster.name}-${serviceAccountName}`),
        sessionTags: sessionTagsOf(cluster, association),
      }
    );
  }
  const instance = state.cloud.instances.get(instanceIdOf(cluster.plane.nodes.get({ name: nodeName ?? "" })));
  if (!instance || (instance.metadataHops < 2 && !hostNetwork)) return undefined;
  const role = await state.cloud.identities.role(instance.roleArn ?? "");
  return role && sessionOf(role, instance.id);
}

/** The role, if it trusts this subject of the cluster's OIDC provider and IAM knows that provider. */
export async function roleForWebIdentity(
  { cloud }: EksState,
  cluster: EksCluster,
  roleArn: string,
  subject: string,
): Promise<Role | undefined> {
  const issuer = cluster.described.identity?.oidc?.issuer?.replace("https://", "");
  const OpenIDConnectProviderArn = `arn:${cluster.arn.split(":")[1]}:iam::${ACCOUNT}:oidc-provider/${issuer}`;
  const { client, sdk } = await cloud.aws().iam();
  const provider = await unlessNotFound(
    client.send(new sdk.GetOpenIDConnectProviderCommand({ OpenIDConnectProviderArn })),
  );
  const role = provider?.ClientIDList?.includes(STS_AUDIENCE) ? await cloud.identities.role(roleArn) : undefined;
  const permission = {
    action: "sts:AssumeRoleWithWebIdentity",
    resource: roleArn,
    principal: { Federated: [OpenIDConnectProviderArn] },
    context: { [`${issuer}:sub`]: subject, [`${issuer}:aud`]: STS_AUDIENCE },
  };
  return role && decide([role.trust], permission) === "allowed" ? role : undefined;
}
