import type { Variables } from "../../drivers/environment.ts";

/** What the daemon reads from its standard input. */
export interface DaemonSettings {
  specDir: string;
  /** The user's own variables, for installing tools and nothing else. */
  installerVariables: Variables;
}

/** How a running daemon is reached. */
export interface DaemonRecord {
  startedAt: string;
  controlUrl: string;
  controlToken: string;
  awsUrl: string;
  chartMirrorUrl: string;
  credentials: { accessKeyId: string; secretAccessKey: string };
}
