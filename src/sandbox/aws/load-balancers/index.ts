import { LOOPBACK } from "../../processes/ports.ts";
import { type AwsCall, type Forward, type Interceptor, isRead, type Reply, succeeded } from "../call.ts";
import { Certificates } from "./certificates.ts";
import { Configuration } from "./configuration.ts";
import { LoopbackListener } from "./listener.ts";
import type { LoadBalancerOptions } from "./options.ts";
import { withRegexValues } from "./regex-values.ts";
import { setRulePriorities } from "./rule-priorities.ts";
import { Targets } from "./targets.ts";

/** The data plane of every load balancer: it serves what the ELBv2 objects say, and knows nothing of Kubernetes. */
export interface LoadBalancers {
  /** Must see every ELBv2 call: it keeps the targets itself, and learns of all other changes from the writes. */
  intercept: Interceptor;
  /** The loopback URL that stands for a load balancer's port. It stays the same while the sandbox runs. */
  url(dnsName: string, protocol: string, port: number): Promise<string>;
}

export function startLoadBalancers(options: LoadBalancerOptions): LoadBalancers {
  const configuration = new Configuration(options);
  const targets = new Targets(options, configuration);
  const parts = { configuration, targets, certificates: new Certificates(options), log: options.log };
  const loopbackListeners = new Map<string, LoopbackListener>();
  let ruleCalls: Promise<unknown> = Promise.resolve();

  function inTurn(work: () => Promise<Reply>): Promise<Reply> {
    const reply = ruleCalls.then(work);
    ruleCalls = reply.catch(() => undefined);
    return reply;
  }

  async function intercept(call: AwsCall, toMoto: Forward): Promise<Reply> {
    const { action, form, region } = call;
    const forward = /Rule/.test(action) ? withRegexValues(call, toMoto) : toMoto;
    if (action === "RegisterTargets") return targets.register(call);
    if (action === "DeregisterTargets") return targets.deregister(call);
    if (action === "DescribeTargetHealth") return targets.describe(call);
    if (action === "DescribeRules") return inTurn(() => forward());
    const reply = await (action === "SetRulePriorities" ? inTurn(() => setRulePriorities(call, forward)) : forward());
    if (succeeded(reply) && !isRead(action) && !action.endsWith("Tags")) {
      configuration.afterWrite(region, action, form);
      if (action === "DeleteTargetGroup") targets.forget(form.TargetGroupArn ?? "");
      targets.rulesChanged();
    }
    return reply;
  }

  return {
    intercept,
    async url(dnsName: string, protocol: string, port: number): Promise<string> {
      const loopback = loopbackListeners.get(`${dnsName}:${port}`) ?? new LoopbackListener(dnsName, port, parts);
      loopbackListeners.set(`${dnsName}:${port}`, loopback);
      return `${protocol}://${LOOPBACK}:${await loopback.loopbackPort}`;
    },
  };
}
