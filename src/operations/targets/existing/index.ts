import type { LoadedSpec } from "../../../spec/loaded.ts";
import type { Context } from "../../run/context.ts";
import type { Intent, Resolved, Target } from "../target.ts";
import { existingProfile } from "./profile.ts";

export function resolveOffline({ spec }: LoadedSpec): Resolved {
  return { profile: existingProfile(spec.kubernetes) };
}

export function renderFiles(): Record<string, string> {
  return {};
}

export async function open(context: Context, intent: Intent): Promise<Target> {
  return (await import("./target.ts")).openExisting(context, intent);
}
