export interface VmSize {
  vcpus: number;
  memoryMib: number;
  /** Linux, pay as you go, in East US; undefined where it is not known. */
  hourlyUsd: number | undefined;
}

// Prices are from Azure/karpenter-provider-azure's copy of the retail price list, as of 2026-06.

/** Sizes whose number is not their count of vCPUs, or whose letters do not tell their memory: vCPUs, GiB, price. */
const IRREGULAR: Readonly<Record<string, readonly [number, number, number]>> = {
  b1s: [1, 1, 0.0104],
  b1ms: [1, 2, 0.0207],
  b2s: [2, 4, 0.0416],
  b2ms: [2, 8, 0.0832],
  b4ms: [4, 16, 0.166],
  b8ms: [8, 32, 0.333],
  b2ts_v2: [2, 1, 0.0104],
  d1_v2: [1, 3.5, 0.073],
  d2_v2: [2, 7, 0.146],
  d3_v2: [4, 14, 0.293],
  d4_v2: [8, 28, 0.585],
  d5_v2: [16, 56, 1.17],
  nc4as_t4_v3: [4, 28, 0.526],
  nc8as_t4_v3: [8, 56, 0.752],
  nc24ads_a100_v4: [24, 220, 3.673],
};

/** Series whose price follows the count of vCPUs, as `letters:the price of the size with 4`. */
const SERIES = `bs_v2:0.166 bas_v2:0.150 bps_v2:0.134 d_v3:0.192 ds_v3:0.192 d_v4:0.192 ds_v4:0.192 das_v4:0.192
dds_v4:0.226 d_v5:0.192 ds_v5:0.192 dd_v5:0.226 dds_v5:0.226 das_v5:0.172 dads_v5:0.206 dls_v5:0.170 dlds_v5:0.192
dps_v5:0.154 dpds_v5:0.181 dpls_v5:0.136 ds_v6:0.202 dds_v6:0.249 das_v6:0.182 dads_v6:0.228 dls_v6:0.179
dlds_v6:0.221 dals_v6:0.161 dps_v6:0.140 dpds_v6:0.184 ds_v7:0.265 dds_v7:0.326 das_v7:0.182 dads_v7:0.228
e_v3:0.252 es_v3:0.252 es_v4:0.252 eas_v4:0.252 eds_v4:0.288 es_v5:0.252 eds_v5:0.288 eas_v5:0.226 eads_v5:0.262
eps_v5:0.202 es_v6:0.265 eds_v6:0.327 eas_v6:0.238 eads_v6:0.290 eps_v6:0.184 fs_v2:0.169 fas_v6:0.273 fals_v6:0.242`;

/** Undefined for a size whose name does not tell. */
export function vmSize(name: string): VmSize | undefined {
  const size = name.toLowerCase().replace(/^standard_/, "");
  const key = size.replace(/^ds(\d_v2)$/, "d$1");
  const irregular = Object.hasOwn(IRREGULAR, key) ? IRREGULAR[key] : undefined;
  if (irregular) return { vcpus: irregular[0], memoryMib: irregular[1] * 1024, hourlyUsd: irregular[2] };
  const [, family = "", count, features = "", version = ""] = /^([bdef])(\d+)([a-z]*)_v(\d)$/.exec(size) ?? [];
  if (!count || features.includes("t") || (family === "d" && version === "2")) return undefined;
  const lean = features.includes("l") || (family === "f" && version === "2");
  const gibPerVcpu = family === "e" || features.includes("m") ? 8 : lean ? 2 : 4;
  const price = new RegExp(`(?:^|\\s)${family}${features}_v${version}:([\\d.]+)`).exec(SERIES)?.[1];
  const vcpus = Number(count);
  return { vcpus, memoryMib: vcpus * gibPerVcpu * 1024, hourlyUsd: price ? (Number(price) * vcpus) / 4 : undefined };
}

/** The vendor of a size's GPU. Of the N family, NP has FPGAs, and NG and NVv4 have AMD GPUs that their names omit. */
export function gpuVendor(name: string): "nvidia" | "amd" | undefined {
  if (!/^standard_n[cdgv]\d/i.test(name)) return undefined;
  return /_ng\d|_nv\d+a\w?s_v4$|_(mi\d+x|v710)_v\d/i.test(name) ? "amd" : "nvidia";
}

export function isBurstable(name: string): boolean {
  return /^standard_b\d/i.test(name);
}
