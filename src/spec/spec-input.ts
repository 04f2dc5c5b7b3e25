// Made from src/spec/schema/ by `npm run generate`.
// biome-ignore-all format: generated

/** A spec as it is written. Text may hold `${NAME}`, as in a file. */
export type SpecInput = {
  /** The version of this format. */ slipway: 1 | "1";
  /** The platform's name. It names the cluster, and marks all that slipway owns. */ name: string;
  /** The Kubernetes version. */ kubernetes: string;
  /** A spec that this one builds on. Maps merge, lists and scalars replace, and `null` removes. */ extends?: string;
  /** Refuses `down`, here and in the cloud, until it is taken out and applied. */ protect?: boolean;
  /** Tags for every cloud resource. */ tags?: Record<string, string>;
  /** A cluster on Amazon EKS, with its network and nodes. */ eks?: {
    /** The AWS region. */ region: string;
    /** Refuses to act on any other account. */ accountId?: string;
    /** The program that applies the infrastructure. */ engine?: "opentofu" | "terraform";
    /** Shared state in S3, with locking. Left out, it is a local file. */ state?: {
      /** An S3 bucket. It is created if it is missing, and never deleted. */ bucket: string;
      /** The state's key. The default is `slipway/NAME/terraform.tfstate`. */ key?: string;
      /** The bucket's region. The default is the cluster's. */ region?: string;
    };
    /** The VPC: a new one, or one that exists. */ network?: {
      /** The range of the VPC that slipway makes. The default is 10.0.0.0/16. */ cidr?: string;
      /** How many zones, or their names. The default is 2, or as many as the pools name. */ zones?: number | ReadonlyArray<string>;
      /** NAT gateways for the private subnets. The default is `single`. */ nat?: "single" | "per-zone" | "none";
      /** A VPC that exists, instead of a new one. */ vpcId?: string;
      /** Its subnets for public load balancers and pools. */ publicSubnets?: ReadonlyArray<string>;
      /** Its subnets for the control plane, the nodes and internal load balancers. */ privateSubnets?: ReadonlyArray<string>;
      /** The range of Services' addresses, fixed when the cluster is made. Left out, EKS chooses. */ serviceCidr?: string;
    };
    /** Who may reach the API server: `publicCidrs`, or `public: false`. */ endpoint: {
      /** `false` leaves only the private endpoint, inside the VPC. */ public?: boolean;
      /** Who may reach the public endpoint. */ publicCidrs?: ReadonlyArray<string>;
    };
    /** Who may use the cluster, beside the principal that made it. */ access?: ReadonlyArray<{
      /** An IAM role or user. */ principal: string;
      /** One of EKS's access policies. */ policy?: "cluster-admin" | "admin" | "admin-view" | "edit" | "view";
      /** The namespaces that the policy holds in; `team-*` is a prefix. The default is the whole cluster. */ namespaces?: ReadonlyArray<string>;
      /** Kubernetes groups, for your own role bindings. */ groups?: ReadonlyArray<string>;
    }>;
    /** A permissions boundary for every role that slipway makes. */ permissionsBoundary?: string;
    /** A key for Secrets and disks: its ARN, or `create`. `down` never deletes it. */ kmsKey?: string;
    /** The control plane's logs in CloudWatch. */ logs?: {
      /** The control plane's logs to keep. */ types?: ReadonlyArray<"api" | "audit" | "authenticator" | "controllerManager" | "scheduler">;
      /** How long they are kept; 0 is for ever. */ retentionDays?: number;
    };
    /** The OIDC provider. The default is on only if an identity needs it. */ irsa?: boolean;
    /** IAM roles for service accounts. */ identities?: ReadonlyArray<{
      /** `namespace/name`, or a name in the platform's namespace. An app of that namespace and name runs under it. */ serviceAccount: string;
      /** How its pods get credentials. */ via?: "pod-identity" | "irsa";
      /** Managed policies for its role. */ policyArns?: ReadonlyArray<string>;
      /** An IAM policy document for its role. */ policy?: Record<string, unknown>;
    }>;
    /** EKS add-ons by name. vpc-cni, kube-proxy, coredns and eks-pod-identity-agent are on unless set to `false`. */ addons?: Record<string, boolean | {
      /** The version. Left out, it is EKS's default for the cluster's version. */ version?: string;
      /** Its configuration values. */ configuration?: Record<string, unknown>;
    }>;
    /** Karpenter, with a default NodePool. */ karpenter?: {
      /** How its nodes may be bought. With both, Spot comes first. */ capacity?: ReadonlyArray<"spot" | "on-demand">;
      /** The most vCPUs that it may run. */ cpuLimit?: number;
      /** Values for its chart, merged over slipway's. */ values?: Record<string, unknown>;
      /** `false` makes only what it needs in AWS, for those who run their own. */ install?: boolean;
    };
    /** Cluster Autoscaler, which scales the pools between their bounds. */ autoscaler?: boolean | {
      /** Values for its chart, merged over slipway's. */ values?: Record<string, unknown>;
      /** `false` makes only what it needs in AWS, for those who run their own. */ install?: boolean;
    };
    /** A folder of your own `.tf` files, which join the same root with the data files that they name. */ terraform?: string;
    /** Pools of nodes, by name. */ pools?: Record<string, {
      /** The instance types, in order of preference. They decide the image's architecture and drivers. */ instanceTypes?: ReadonlyArray<string>;
      /** How the instances are bought. */ capacity?: "on-demand" | "spot";
      /** The number of nodes, or its bounds for an autoscaler. */ size?: number | {
        /** The fewest nodes. */ min: number;
        /** Applies when the pool is made and when it is edited. The default is `min`. */ desired?: number;
        /** The most nodes. */ max: number;
      };
      /** The operating system. */ os?: "al2023" | "al2" | "bottlerocket";
      /** `recommended` or `ssm:/a/path`, looked up and then held, or an image id. Left out, EKS chooses. */ ami?: string;
      /** `false` gives an Auto Scaling group of our own instead of a node group. */ managed?: boolean;
      /** Which subnets the nodes go in. */ subnets?: "private" | "public";
      /** The zones that the nodes go in. The default is all. */ zones?: ReadonlyArray<string>;
      /** Tags for its instances, volumes and interfaces, beside the platform's. */ tags?: Record<string, string>;
      /** Kubelet settings. */ kubelet?: {
        /** The most pods on one node. */ maxPods?: number;
        /** The most processes in one pod. */ podPidsLimit?: number;
        /** Resources set aside for Kubernetes' daemons. */ kubeReserved?: Record<string, string>;
        /** Resources set aside for the operating system. */ systemReserved?: Record<string, string>;
        /** The thresholds at which pods are evicted at once. */ evictionHard?: Record<string, string>;
        /** `static` gives Guaranteed pods cores of their own. */ cpuManagerPolicy?: string;
        /** The size at which a log is rotated, such as 50Mi. */ containerLogMaxSize?: string;
        /** How many log files a container keeps. */ containerLogMaxFiles?: number;
        /** The most image pulls a second. */ registryPullQPS?: number;
        /** The most image pulls at once. */ registryBurst?: number;
        /** The disk use at which unused images are removed. */ imageGCHighThresholdPercent?: number;
        /** The disk use down to which they are removed. */ imageGCLowThresholdPercent?: number;
        /** Any other fields of a KubeletConfiguration, on `al2023`. */ config?: Record<string, unknown>;
      };
      /** The nodes' disk. */ disk?: {
        /** The size of the disk that holds containers, in GiB. */ sizeGb?: number;
        /** The EBS volume type. */ type?: "gp3" | "gp2" | "io1" | "io2";
        /** Provisioned IOPS, for gp3, io1 and io2. */ iops?: number;
        /** MiB a second, for gp3. */ throughput?: number;
        /** Whether it is encrypted: with `kmsKey`, or else the account's key. */ encrypted?: boolean;
      };
      /** Node labels. */ labels?: Record<string, string>;
      /** Node taints. An app that names the pool tolerates them. */ taints?: ReadonlyArray<{
        /** The taint's key. */ key: string;
        /** Its value. */ value?: string;
        /** Its effect. */ effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
      }>;
      /** Shell access through Systems Manager. */ ssm?: boolean;
      /** A script, cloud-config or NodeConfig; TOML on Bottlerocket. It is never expanded. */ userData?: string;
      /** A file that holds the user data. */ userDataFile?: string;
      /** Security groups beside the cluster's own. */ securityGroups?: ReadonlyArray<string>;
      /** How many nodes may be replaced at once. */ maxUnavailable?: string;
    }>;
  };
  /** A cluster on Azure Kubernetes Service, made through Crossplane. */ aks?: {
    /** The Azure location, as `eastus` or `East US`. */ location: string;
    /** The cluster that runs Crossplane. */ management: {
      /** Its context in your kubeconfig. The current context is never used by itself. */ context: string;
      /** The namespace for this platform's resources, and for Crossplane if slipway installs it. */ namespace?: string;
      /** The Crossplane to install. One that slipway installed is raised to it, and never lowered. */ crossplaneVersion?: string;
      /** The Azure providers to install. Those that slipway installed are raised to it, and never lowered. */ providerVersion?: string;
    };
    /** A service principal, as `az ad sp create-for-rbac --sdk-auth` prints it. */ credentials: string;
    /** The resource group. One that exists is used and never deleted. The default is the platform's name. */ resourceGroup?: string;
    /** The start of the API server's host name. The default is the platform's name. */ dnsPrefix?: string;
    /** The virtual network, and the ranges inside the cluster. */ network?: {
      /** The virtual network's range. */ cidr?: string;
      /** The nodes' range. The default is the first quarter of `cidr`. */ subnet?: string;
      /** The Services' range. The default is 172.20.0.0/16. */ serviceCidr?: string;
      /** The pods' range; each node takes a /24. The default is 10.244.0.0/16. */ podCidr?: string;
      /** The virtual network's name. The default is the platform's. */ name?: string;
      /** The subnet's name. */ subnetName?: string;
    };
    /** Who may reach the Kubernetes API. Left out, it is open, with a warning. */ endpoint?: {
      /** The address ranges that may reach it. */ publicCidrs: ReadonlyArray<string>;
    };
    /** The control plane's tier. `free` has no uptime guarantee. */ tier?: "standard" | "free";
    /** When AKS drains and reimages nodes to patch their operating system. */ nodeOsUpgrade?: {
      /** The node OS upgrade channel. With `None`, nodes get a new image only when they are upgraded or replaced. */ channel?: "NodeImage" | "SecurityPatch" | "None";
      /** The day of the weekly maintenance window. */ dayOfWeek?: "Monday" | "Tuesday" | "Wednesday" | "Thursday" | "Friday" | "Saturday" | "Sunday";
      /** When the window opens. */ startTime?: string;
      /** The time zone of `startTime`. */ utcOffset?: string;
      /** How long the window stays open. */ durationHours?: number;
    };
    /** Node pools by name. The first is the system pool. */ pools?: Record<string, {
      /** The size of its machines. */ vmSize?: string;
      /** The number of nodes, or the bounds within which AKS scales the pool. */ size?: number | {
        /** The fewest nodes. */ min: number;
        /** Applies when the pool is made and when it is edited. The default is `min`. */ desired?: number;
        /** The most nodes. */ max: number;
      };
      /** How the machines are bought. */ capacity?: "on-demand" | "spot";
      /** The zones that the nodes go in. The default is all that the location has; `[]` asks for none. */ zones?: ReadonlyArray<"1" | "2" | "3">;
      /** The nodes' disk. */ disk?: {
        /** Its size in GiB. Left out, AKS chooses. */ sizeGb?: number;
      };
      /** Kubelet settings. */ kubelet?: {
        /** The most pods on a node. */ maxPods?: number;
      };
      /** Node labels. */ labels?: Record<string, string>;
      /** Node taints. An app that names the pool tolerates them. */ taints?: ReadonlyArray<{
        /** The taint's key. */ key: string;
        /** Its value. */ value?: string;
        /** Its effect. */ effect?: "NoSchedule" | "PreferNoSchedule" | "NoExecute";
      }>;
      /** How many extra nodes an upgrade may use. The default is 33%; a Spot pool has none. */ maxSurge?: string;
    }>;
  };
  /** A cluster that is already there. */ existing?: {
    /** The cluster's context in your kubeconfig. The current context is never used by itself. */ context: string;
  };
  /** How requests enter. Default: `alb` on EKS, `nginx` elsewhere; both may be on. */ ingress?: {
    /** Application Load Balancers, through the AWS Load Balancer Controller. On EKS the controller is always there. */ alb?: {
      /** The controller's chart; its IAM policy follows it. Default: 3.4.0. */ chartVersion?: string;
      /** The number of the controller's pods. Default: 2. */ replicas?: number;
      /** Who can reach the routes. Default: `internet-facing`. */ scheme?: "internet-facing" | "internal";
      /** The routes' group, which is one load balancer. Default: the platform's name, with `-internal` for internal routes. */ group?: string;
      /** The only namespaces whose Ingresses the controller accepts. */ namespaces?: ReadonlyArray<string>;
      /** Values for its chart, merged over slipway's own. */ values?: Record<string, unknown>;
      /** `false` when you run your own. */ install?: boolean;
    };
    /** A controller in the cluster for the class `nginx` and its annotations. */ nginx?: {
      /** Traefik, or ingress-nginx itself, which is retired. */ controller?: "traefik" | "ingress-nginx";
      /** The controller's chart. Default: the one that this slipway was tested with. */ chartVersion?: string;
      /** The number of the controller's pods. Default: 2. */ replicas?: number;
      /** Who can reach the controller's load balancer. Default: `internet-facing`. */ scheme?: "internet-facing" | "internal";
      /** Values for its chart, merged over slipway's own. */ values?: Record<string, unknown>;
      /** `false` when you run your own. */ install?: boolean;
    };
    /** cert-manager with Let's Encrypt, for `tls: auto` on nginx. */ acme?: {
      /** The address of the ACME account. */ email: string;
      /** The ACME directory. */ server?: string;
      /** cert-manager's chart. Default: v1.21.1. */ chartVersion?: string;
      /** Values for its chart, merged over slipway's own. */ values?: Record<string, unknown>;
      /** `false` when you run your own. */ install?: boolean;
    };
  };
  /** Route 53 records for the routes' hosts, and ACM certificates for `tls: auto`. */ dns?: {
    /** A hosted zone of this account in Route 53. */ zone: string;
    /** Values for its chart, merged over slipway's. */ values?: Record<string, unknown>;
    /** `false` makes only what it needs in AWS, for those who run their own. */ install?: boolean;
  };
  /** Helm releases by name. */ charts?: Record<string, {
    /** An `https://` or `oci://` repository. Left out for a local chart. */ repository?: string;
    /** The chart's name in its repository, a whole `oci://` address, or a path that starts with `./`. */ chart: string;
    /** The exact version. A local chart has none. */ version?: string;
    /** Default: the platform's name. */ namespace?: string;
    /** The chart's values. */ values?: Record<string, unknown>;
    /** Files of values. Later ones win, and `values` wins over all. */ valuesFiles?: ReadonlyArray<string>;
    /** Charts that must be ready first. The built-in ones always are. */ after?: ReadonlyArray<string>;
    /** How long its hooks and its pods may take. Default: 10m. */ timeout?: string;
    /** Install it once, and then leave it to manage itself. */ bootstrap?: boolean;
  }>;
  /** Take the built-in charts from this repository. `SLIPWAY_CHART_MIRROR` wins over it. */ chartMirror?: string;
  /** metrics-server, which comes by itself with the first autoscaler. */ metricsServer?: {
    /** Default: 3.13.1. */ chartVersion?: string;
    /** Values for its chart, merged over slipway's own. */ values?: Record<string, unknown>;
    /** `false` when you run your own. */ install?: boolean;
  };
  /** Apps by name: each a Deployment with its Service, budget and routes. */ apps?: Record<string, {
    /** Default: the platform's name. */ namespace?: string;
    /** The container's image. */ image: string;
    /** Runs instead of the image's entrypoint. */ command?: ReadonlyArray<string>;
    /** Its arguments, instead of the image's. */ args?: ReadonlyArray<string>;
    /** The port that the container and its Service listen on. Left out: no Service and no probes. */ port?: number;
    /** The path that answers 200 while the app is ready. Left out: ready once the port is open. */ health?: string;
    /** The number of pods. Default: 2. */ replicas?: number;
    /** Let a HorizontalPodAutoscaler set the number of pods. */ autoscale?: {
      /** The fewest pods. */ min?: number;
      /** The most pods. */ max: number;
      /** The use of CPU to aim for, in percent of `resources.cpu`. */ cpu?: number;
      /** How long the load must stay high before pods are added. */ scaleUpAfter?: string;
      /** How long the load must stay low before pods are removed. */ scaleDownAfter?: string;
    };
    /** What each pod requests. */ resources?: {
      /** CPU. */ cpu?: string;
      /** Memory. */ memory?: string;
    };
    /** Environment variables. */ env?: Record<string, string>;
    /** Secrets in the app's namespace, whose keys all become variables. */ envFrom?: ReadonlyArray<string>;
    /** Run only on this pool, whose taints are tolerated. */ pool?: string;
    /** The requests that reach the app. */ routes?: ReadonlyArray<{
      /** The host name, which may start with `*.`. Left out: any host. */ host?: string;
      /** The path. */ path?: string;
      /** `prefix` takes whole segments: `/api` and `/api/x`, but not `/apix`. */ match?: "prefix" | "exact";
      /** The ingress that serves it. Default: `alb` on EKS, unless only `ingress.nginx` is set; `nginx` elsewhere. */ via?: "alb" | "nginx";
      /** How long the app may stay silent in a request. Default: 60s. An ALB has one for its whole group, the longest. */ timeout?: string;
      /** Serve HTTPS, and redirect HTTP to it. `auto` is a certificate found in ACM on an ALB, and one from Let's Encrypt on nginx. */ tls?: "auto" | {
        /** nginx: a Secret of type `kubernetes.io/tls` in the app's namespace. */ secret?: string;
        /** nginx: a PEM file with the certificate and its chain. */ certFile?: string;
        /** nginx: a PEM file with the certificate's key. */ keyFile?: string;
        /** ALB: a certificate in ACM. */ certificateArn?: string;
      };
      /** ALB: the group, which is one load balancer. */ group?: string;
      /** ALB: who can reach it. */ scheme?: "internet-facing" | "internal";
    }>;
    /** A second version, which gets some of the routes' requests. */ canary?: {
      /** The image to try. */ image: string;
      /** Requests with this header go to the canary. */ header?: string;
      /** The header's value. Default: `always`. */ value?: string;
      /** The percentage of the other requests that go to the canary. */ weight?: number;
      /** The number of the canary's pods. */ replicas?: number;
    };
    /** Give the app's Service a load balancer of its own, for TCP: an NLB on EKS. */ expose?: {
      /** Who can reach it. */ scheme?: "internet-facing" | "internal";
      /** A port to listen on, beside the app's own. */ port?: number;
    };
  }>;
  /** Files and folders of Kubernetes objects, applied and pruned with the apps. */ manifests?: ReadonlyArray<string>;
  /** Merged into what slipway generates, before the checks, by address; `*` stands for any text. */ patches?: Record<string, Record<string, unknown>>;
  /** How the checks treat this platform. */ checks?: {
    /** Rules to lift. The `*-replaced` and `data-loss` guards cannot be lifted here. */ allow?: ReadonlyArray<string>;
  };
};
