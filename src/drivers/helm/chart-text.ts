import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

/** Any other file in a chart's folder may be one of the user's values files. */
const SOURCE = /(^|\/)(templates\/.*|Chart\.yaml|values\.schema\.json)$|\.tgz$/;

/** The names and the text of a chart's templates and schema, its subcharts' included, from a folder or an archive. */
export async function chartText(path: string): Promise<string> {
  if (!(await stat(path)).isDirectory()) {
    const bytes = await readFile(path);
    // A tar file holds its members as they are, so their words can be read without unpacking it.
    return (path.endsWith(".tgz") ? gunzipSync(bytes) : bytes).toString();
  }
  const names = (await readdir(path, { recursive: true })).filter((name) => SOURCE.test(name));
  const texts = names.map(async (name) => {
    const file = join(path, name);
    return (await stat(file)).isFile() ? `${name}\n${await chartText(file)}` : name;
  });
  return (await Promise.all(texts)).join("\n");
}
