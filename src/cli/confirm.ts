import { createInterface } from "node:readline/promises";
import { SlipwayError } from "../diagnostics/error.ts";

/** Fails at once when there is no terminal to prompt on, rather than after the plan. */
export function requireTerminalOrYes(command: string, yes: boolean | undefined): void {
  if (yes || process.stdin.isTTY) return;
  throw new SlipwayError(`There is no terminal to ask on, so \`slipway ${command}\` needs --yes.`);
}

/** Prompts, and accepts only the expected word. */
export async function confirm(question: string, expected: string, signal: AbortSignal): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    const closed = new Promise<string>((resolve) => terminal.once("close", () => resolve("")));
    const asked = terminal.question(`\n${question} Type "${expected}" to continue: `, { signal }).catch(() => "");
    return (await Promise.race([asked, closed])).trim() === expected;
  } finally {
    terminal.close();
  }
}
