import type { OutgoingHttpHeaders } from "node:http";
import type { Agent } from "node:https";

/** How to reach one API server. */
export interface Connection {
  server: string;
  /** PEM texts for TLS. */
  tls: {
    ca?: string | Buffer;
    cert?: string | Buffer;
    key?: string | Buffer;
    servername?: string;
    rejectUnauthorized?: boolean;
  };
  /** Replaces the client's own agent, as for a proxy. */
  agent?: Agent;
  /** Asked before every request, so that a token can be renewed. */
  headers?(): Promise<OutgoingHttpHeaders>;
}
