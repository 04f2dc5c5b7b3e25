import { hasStatus, KubeError, type Transport } from "./transport.ts";

export interface Kind {
  apiVersion: string;
  kind: string;
}

export interface ApiResource extends Kind {
  plural: string;
  namespaced: boolean;
  verbs: string[];
}

interface ResourceList {
  resources?: { name: string; kind: string; namespaced: boolean; verbs?: string[] }[];
}

export function apiPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

/** Which kinds a cluster serves. A kind that is missing is asked for again, since CRDs arrive while we work. */
export class Discovery {
  readonly #transport: Transport;
  readonly #versions = new Map<string, Promise<ApiResource[]>>();

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  async find({ apiVersion, kind }: Kind): Promise<ApiResource | undefined> {
    const cached = this.#versions.get(apiVersion);
    const known = (await cached)?.find((resource) => resource.kind === kind);
    if (known) return known;
    // Callers that missed together share one new request.
    const current = this.#versions.get(apiVersion);
    const fresh = current && current !== cached ? current : this.#load(apiVersion);
    return (await fresh).find((resource) => resource.kind === kind);
  }

  /** Fails with status 404 and reason `NoKindMatch` when the cluster does not serve the kind. */
  async require(kind: Kind): Promise<ApiResource> {
    const resource = await this.find(kind);
    if (resource) return resource;
    throw new KubeError(404, "NoKindMatch", `The cluster does not serve ${kind.kind} in ${kind.apiVersion}.`);
  }

  /** Every kind at its preferred version, and the API versions that could not be read. */
  async all(): Promise<{ resources: ApiResource[]; unread: string[] }> {
    const { groups } = await this.#transport.send<{ groups: { preferredVersion: { groupVersion: string } }[] }>({
      method: "GET",
      path: "/apis",
    });
    const unread: string[] = [];
    const lists = ["v1", ...groups.map((group) => group.preferredVersion.groupVersion)].map((apiVersion) =>
      this.#load(apiVersion, 0).catch((): ApiResource[] => {
        unread.push(apiVersion);
        return [];
      }),
    );
    return { resources: (await Promise.all(lists)).flat(), unread };
  }

  #load(apiVersion: string, retryForMs?: number): Promise<ApiResource[]> {
    const loading = this.#transport.send<ResourceList>({ method: "GET", path: apiPath(apiVersion), retryForMs }).then(
      ({ resources = [] }) =>
        resources
          .filter(({ name }) => !name.includes("/"))
          .map(({ name, kind, namespaced, verbs = [] }) => ({ apiVersion, kind, plural: name, namespaced, verbs })),
      (error: unknown): ApiResource[] => {
        this.#versions.delete(apiVersion);
        if (hasStatus(error, 404)) return [];
        throw error;
      },
    );
    this.#versions.set(apiVersion, loading);
    return loading;
  }
}
