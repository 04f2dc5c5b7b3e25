#!/usr/bin/env -S node --
// The `--` above keeps Node from taking our --env-file for its own.
import { codeOf } from "../diagnostics/error.ts";
import { failureText } from "./print/failure.ts";
import { hint } from "./print/output.ts";
import { createProgram } from "./program.ts";

// A closed pipe, as with `| head`, must not abort an apply halfway.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    if (codeOf(error) !== "EPIPE" && codeOf(error) !== "EIO") throw error;
  });
}

// The SDK warns that its later releases will need a newer Node. Ours is pinned, so users can do nothing about that.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";

const program = createProgram();

function fail(error: unknown): void {
  hint(failureText(error, program.opts().verbose === true));
  process.exitCode = 1;
}

process.on("uncaughtException", (error) => {
  fail(error);
  process.exit();
});

program.parseAsync().catch(fail);
