import { Aws } from "../../drivers/aws/clients.ts";
import { serve } from "../daemon/http.ts";
import type { Log } from "../daemon/log.ts";
import { authorization } from "./authorization.ts";
import { autoScaling } from "./auto-scaling.ts";
import { CallFaults } from "./call-faults.ts";
import { Front } from "./front.ts";
import { Identities } from "./identities.ts";
import { Images } from "./images.ts";
import { Machines } from "./instances.ts";
import { ServiceInterfaces } from "./interfaces.ts";
import { launchTemplateRules } from "./launch-templates.ts";
import { limits } from "./limits.ts";
import { balancerRefusals } from "./load-balancer-refusals.ts";
import type { Moto } from "./moto.ts";
import { networkRefusals } from "./network-refusals.ts";
import { instanceTypeOfferings } from "./offerings.ts";
import { Keyring, type Keys, OWNER, SERVICE } from "./principals.ts";
import { recordRefusals } from "./record-refusals.ts";
import { ScalingGroups } from "./scaling-groups.ts";
import { tokenService } from "./sts.ts";
import { TAG_KEY_FILTERS } from "./tag-filters.ts";

/** The sandbox's AWS, less EKS: moto, the front, and the services that the front plays itself. */
export class Cloud {
  readonly moto: Moto;
  readonly log: Log;
  readonly front: Front;
  readonly keyring = new Keyring();
  readonly ownerKeys = this.keyring.issue(OWNER);
  readonly identities = new Identities(this);
  readonly faults = new CallFaults();
  readonly images = new Images();
  readonly interfaces = new ServiceInterfaces(this);
  readonly machines = new Machines(this);
  readonly scalingGroups = new ScalingGroups(this);
  url = "";
  readonly #serviceKeys = this.keyring.issue(SERVICE);
  readonly #clients = new Map<string, Aws>();

  private constructor(moto: Moto, log: Log) {
    this.moto = moto;
    this.log = log;
    this.front = new Front(moto, this.keyring, log);
  }

  static async start(moto: Moto, log: Log): Promise<Cloud> {
    const cloud = new Cloud(moto, log);
    cloud.front.intercept(
      cloud.faults.interceptors(),
      authorization(cloud),
      limits(cloud),
      recordRefusals(cloud),
      TAG_KEY_FILTERS,
      autoScaling(cloud),
      tokenService(cloud),
      cloud.identities.interceptors(),
      cloud.images.interceptors(),
      cloud.interfaces.interceptors(),
      cloud.machines.interceptors(),
      networkRefusals(cloud),
      instanceTypeOfferings(cloud),
      launchTemplateRules(cloud),
      balancerRefusals(cloud),
    );
    cloud.url = await serve((request, response) => cloud.front.handle(request, response));
    return cloud;
  }

  /** Clients with which AWS's services call each other. No policy binds them, but every other refusal does. */
  aws(region = "us-east-1"): Aws {
    const aws = this.#clients.get(region) ?? this.awsAs(region, async () => this.#serviceKeys);
    this.#clients.set(region, aws);
    return aws;
  }

  awsAs(region: string, keys: () => Promise<Keys>): Aws {
    return new Aws({ AWS_ENDPOINT_URL: this.url }, region, keys);
  }
}
