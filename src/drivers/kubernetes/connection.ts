import type { OutgoingHttpHeaders } from "node:http";
import type { Agent } from "node:https";

/** How to reach one API server. */
export interface Connection {
  server: string;
  /** PEM texts for TLS. */
  tls: {
    ca?: string | string[] | Buffer;
    cert?: string | Buffer;
    key?: string | Buffer;
    servername?: string;
    rejectUnauthorized?: boolean;
  };
  proxy?: URL | undefined;
  /** Replaces the client's own agent. */
  agent?: Agent;
  /** Asked before every request, so that a token can be renewed. */
  headers?(): Promise<OutgoingHttpHeaders>;
  /** Likewise for a client certificate that can be renewed. One in `tls` wins. */
  certificate?(): Promise<{ cert?: string | undefined; key?: string | undefined }>;
  /** The server has answered 401 to a request that was sent at this time, which is then sent once more. */
  renew?(sentAt: number): Promise<void>;
}
