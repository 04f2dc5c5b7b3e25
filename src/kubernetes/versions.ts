/** 34 for `1.34`, `1.34.2` and `v1.34.2-eksbuild.1`. */
export function minorOf(version: string): number {
  return Number.parseInt(version.split(".")[1] ?? "", 10);
}

/** Orders versions such as `3.4.0` and `v1.11.4-eksbuild.28` by their numbers. */
export function compareVersions(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((version) => (version.match(/\d+/g) ?? []).map(Number));
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const difference = (left[index] ?? 0) - (right[index] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}

/** `1.36` for `1.36.2` and `v1.36.2`. */
export function minorVersion(version: string): string {
  return /\d+\.\d+/.exec(version)?.[0] ?? version;
}

/** A version without a patch stands for every patch of its minor. */
export function meetsVersion(asked: string, running: string): boolean {
  return running === asked || running.startsWith(`${asked}.`);
}
