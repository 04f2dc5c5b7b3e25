// Runs every subject, or those named as arguments, and prints the figures as a Markdown table.
import "../test/support/isolate.ts";
import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import type { Subject } from "./measure.ts";

const known = readdirSync(join(import.meta.dirname, "subjects")).map((file) => file.replace(/\.ts$/, ""));
const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`No such subject: ${unknown.join(", ")}. There are: ${known.join(", ")}.`);
  process.exit(1);
}

console.log(
  `${cpus().length} × ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
console.log("| What | Measured | Method |\n| --- | --- | --- |");
for (const name of asked.length > 0 ? asked : known) {
  const { measure }: { measure: Subject } = await import(`./subjects/${name}.ts`);
  for (const { what, measured, method } of await measure()) {
    console.log(`| ${what} | ${measured} | ${method} |`);
  }
}
