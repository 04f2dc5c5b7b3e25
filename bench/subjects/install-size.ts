import { Folder, ROOT, succeeded } from "../../test/support/folder.ts";
import type { Figure } from "../measure.ts";

export async function measure(): Promise<Figure[]> {
  const folder = new Folder();
  const run = async (program: string, args: string[], cwd = folder.dir): Promise<string> =>
    succeeded(await folder.exec(program, args, { cwd })).stdout;
  try {
    // `npm run bench` has just built the package.
    const packed = await run("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder.dir], ROOT);
    folder.write("package.json", "{}");
    await run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", `./${packed.split("\n").at(-1)}`]);
    const kilobytes = Number.parseInt(await run("du", ["-sk", "node_modules"]), 10);
    return [
      {
        what: "Installed size, with dependencies",
        measured: `${Math.round(kilobytes / 1024)} MB`,
        method: "`du` of `node_modules` after `npm install` of the packed tarball",
      },
    ];
  } finally {
    folder.remove();
  }
}
