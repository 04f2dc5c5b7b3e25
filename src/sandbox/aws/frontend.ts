import type { IncomingMessage, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { awsCode } from "../../drivers/aws/clients.ts";
import { describeFailure, type Log } from "../processes/log.ts";
import { identifyCall } from "./actions.ts";
import { type AwsCall, AwsError, type Interceptor, type Interceptors, type RawRequest, type Reply } from "./call.ts";
import type { Form } from "./forms.ts";
import type { Moto } from "./moto.ts";
import type { Keyring } from "./principals.ts";
import { errorReply } from "./replies.ts";
import { signatureOf } from "./signature.ts";

/** The sandbox's AWS endpoint: checks a call's signature, then passes it through the interceptors to moto. */
export class Frontend {
  /** The regions in which each service has been called. */
  readonly used = new Map<string, Set<string>>();
  readonly #moto: Moto;
  readonly #keyring: Keyring;
  readonly #log: Log;
  readonly #layers: Interceptors[] = [];

  constructor(moto: Moto, keyring: Keyring, log: Log) {
    this.#moto = moto;
    this.#keyring = keyring;
    this.#log = log;
  }

  /** Interceptors see a call in the order in which they were added. The key `*` takes every call. */
  intercept(...layers: Interceptors[]): void {
    this.#layers.push(...layers);
  }

  async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    // A client that takes us for its proxy sends a whole URL. Its host is never looked up.
    const [path = "", ...query] = (request.url ?? "").replace(/^http:\/\/[^/]*/, "").split("?");
    const { method = "GET", headers } = request;
    const raw = { method, path, query: new URLSearchParams(query.join("?")), headers, body: await buffer(request) };
    const reply = await this.#answer(raw);
    const length = method === "HEAD" ? {} : { "content-length": Buffer.byteLength(reply.body) };
    response.writeHead(reply.status, { ...reply.headers, ...length }).end(reply.body);
  }

  async #answer(request: RawRequest): Promise<Reply> {
    const signature = signatureOf(request);
    const { service, region } = signature ?? { service: "sts", region: "us-east-1" };
    try {
      const { action, form } = identifyCall(service, request);
      if (!signature && action !== "AssumeRoleWithWebIdentity") {
        throw new AwsError("MissingAuthenticationToken", "Request is missing Authentication Token", 403);
      }
      const principal = signature && this.#keyring.authenticate(request, signature);
      this.used.set(service, (this.used.get(service) ?? new Set<string>()).add(region));
      const keys = ["*", `${service}:*`, `${service}:${action}`];
      const chain = this.#layers.flatMap((layer) => keys.flatMap((key) => layer[key] ?? []));
      return await this.#run({ ...request, service, region, action, form, principal }, chain);
    } catch (error) {
      return errorReply(service, this.#asAwsError(error));
    }
  }

  #run(call: AwsCall, [first, ...rest]: readonly Interceptor[]): Promise<Reply> {
    if (!first) return this.#moto.send(call.service, call.region, call);
    return first(call, (form) => this.#run(form ? withForm(call, form) : call, rest));
  }

  #asAwsError(error: unknown): AwsError {
    if (error instanceof AwsError) return error;
    // An interceptor looked something up on the caller's behalf, and AWS's answer to that is the caller's answer.
    const code = awsCode(error);
    if (code && error instanceof Error) return new AwsError("Code" in error ? String(error.Code) : code, error.message);
    this.#log(describeFailure(error));
    return new AwsError("InternalFailure", "The sandbox failed to serve this call; its log says why.", 500);
  }
}

function withForm(call: AwsCall, form: Form): AwsCall {
  return { ...call, form, body: Buffer.from(new URLSearchParams(form).toString()) };
}
