import { request } from "node:http";
import { text } from "node:stream/consumers";
import { messageOf, SlipwayError } from "../../diagnostics/error.ts";
import { MINUTE } from "../../drivers/wait.ts";
import type { ControlAnswer, ControlApi } from "../protocol/control-api.ts";
import type { DaemonRecord } from "../protocol/record.ts";

/** Long enough for a control plane's programs to be installed first. */
const TIMEOUT = 30 * MINUTE;

/** Calls one function of a running daemon. */
export async function callDaemon<Name extends keyof ControlApi>(
  { controlUrl, controlToken }: DaemonRecord,
  name: Name,
  input: Parameters<ControlApi[Name]>[0],
  signal?: AbortSignal,
): Promise<Awaited<ReturnType<ControlApi[Name]>>> {
  let answer: ControlAnswer<Awaited<ReturnType<ControlApi[Name]>>>;
  try {
    const body = await new Promise<string>((resolve, reject) => {
      const headers = { authorization: `Bearer ${controlToken}` };
      const options = { method: "POST", headers, agent: false, timeout: TIMEOUT, signal };
      const call = request(`${controlUrl}/${name}`, options, (response) => resolve(text(response)));
      call.on("timeout", () => call.destroy(new Error("the request timed out")));
      call.on("error", reject).end(JSON.stringify(input));
    });
    answer = JSON.parse(body);
  } catch (cause) {
    signal?.throwIfAborted();
    throw new SlipwayError(`The sandbox daemon did not respond: ${messageOf(cause)}.`, {
      fix: "Run `slipway sandbox stop`, and start it again.",
      cause,
    });
  }
  if ("error" in answer) throw new SlipwayError(answer.error.message, answer.error);
  return answer.result;
}
