import { type Command, Option } from "commander";
import { SlipwayError } from "../../diagnostics/error.ts";
import { counted } from "../../diagnostics/words.ts";
import { writeOutputFolder } from "../../drivers/files/output-folder.ts";
import type { Rendered } from "../../operations/render.ts";
import { readSpec } from "../environment.ts";
import { allowOption, examples, globalOptions } from "../options.ts";
import { findingsText } from "../print/findings.ts";
import { hint, print } from "../print/output.ts";

interface RenderFlags {
  out?: string;
  spec?: boolean;
  live?: boolean;
  allow?: string[];
}

export function register(program: Command): void {
  program
    .command("render")
    .description("write Terraform, chart values and manifests that apply without slipway")
    .option("--out <dir>", "the folder to write to")
    .addOption(new Option("--spec", "print the spec with `extends` and variables resolved").conflicts(["out", "live"]))
    .option("--live", "use the values that were last applied, so that the files plan no changes against the same state")
    .addOption(allowOption())
    .addHelpText(
      "after",
      examples("slipway render --out rendered", "slipway render --out rendered --live", "slipway render --spec"),
    )
    .action(async (flags: RenderFlags, command: Command) => {
      if (flags.spec) return print((await readSpec(globalOptions(command))).merged());
      if (flags.out === undefined)
        throw new SlipwayError("render needs a folder.", { fix: "Pass --out DIR, or --spec." });
      const { files, findings } = await rendered(flags, command);
      writeOutputFolder(flags.out, files);
      if (findings.length > 0) hint(`${findingsText(findings, process.stderr)}\n`);
      print(`Wrote ${counted(Object.keys(files).length, "file")} to ${flags.out}.`);
    });
}

async function rendered({ live, allow }: RenderFlags, command: Command): Promise<Rendered> {
  const { render } = await import("../../operations/render.ts");
  if (!live) return render(await readSpec(globalOptions(command)), { allow });
  const { session } = await import("../session.ts");
  return session(command, (loaded, options) => render(loaded, { ...options, allow, live }));
}
