import { X509Certificate } from "node:crypto";
import { createSecureContext, type SecureContext, type TLSSocketOptions } from "node:tls";
import { PromiseCache } from "../promise-cache.ts";
import type { LoadBalancerOptions } from "./options.ts";

interface Loaded {
  context: SecureContext;
  x509: X509Certificate;
}

/** The certificates that listeners present. */
export class Certificates {
  readonly #loaded = new PromiseCache<Loaded>();
  readonly #options: LoadBalancerOptions;

  constructor(options: LoadBalancerOptions) {
    this.#options = options;
  }

  /** Presents the first certificate that names the host asked for, or else the default one, which is listed first. */
  async serverOptions(arns: readonly string[]): Promise<TLSSocketOptions> {
    const all = await Promise.all(arns.map((arn) => this.#loaded.read(arn, () => this.#load(arn))));
    return {
      isServer: true,
      secureContext: all[0]?.context,
      SNICallback: (host, done): void => done(null, (all.find(({ x509 }) => x509.checkHost(host)) ?? all[0])?.context),
    };
  }

  async #load(arn: string): Promise<Loaded> {
    const { certificate, key } = await this.#options.certificate(arn);
    return { context: createSecureContext({ cert: certificate, key }), x509: new X509Certificate(certificate) };
  }
}
