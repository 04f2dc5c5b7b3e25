import { Folder, succeeded, words } from "./folder.ts";

/** A folder with a sandbox of its own. Call `stop` in `afterAll`. */
export class Sandbox extends Folder {
  async start() {
    succeeded(await this.slipway("sandbox start"));
    return this;
  }

  /** A slipway command with `--sandbox`; it never throws. */
  attempt(args, options = {}) {
    return this.slipway([...words(args), "--sandbox"], options);
  }

  /** The same, when it must succeed. */
  async run(args, options = {}) {
    return succeeded(await this.attempt(args, options));
  }

  async json(args) {
    return JSON.parse((await this.run([...words(args), "--json"])).stdout);
  }

  /** The variables of a shell that has run `sandbox env`. */
  async variables() {
    this.env ??= JSON.parse(succeeded(await this.slipway("sandbox env --json")).stdout);
    return this.env;
  }

  /** Runs a real client, such as `kubectl`, `helm`, `aws` or `tofu`, in such a shell; it never throws. */
  async tool(command, options = {}) {
    const [program, ...args] = words(command);
    return this.exec(program, args, { ...options, env: { ...(await this.variables()), ...options.env } });
  }

  /** The JSON that a real client prints; it must succeed. */
  async toolJson(command, options = {}) {
    return JSON.parse(succeeded(await this.tool(command, options)).stdout);
  }

  /** Everything that the sandbox's cloud holds. */
  async inventory() {
    return JSON.parse(succeeded(await this.slipway("sandbox status --json")).stdout).inventory;
  }

  async stop() {
    const stopped = await this.slipway("sandbox stop");
    this.remove();
    succeeded(stopped);
  }
}

/** An inventory without the ACM validation records, which `down` keeps. */
export function withoutValidationRecords(inventory) {
  return {
    ...inventory,
    "route53:record": inventory["route53:record"].filter((record) => !/^_.* CNAME$/.test(record)),
  };
}
