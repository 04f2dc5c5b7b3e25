import { eksChartFields } from "./charts.ts";
import type { Report } from "./issues.ts";
import { dnsName } from "./scalars.ts";
import { checked, required, section } from "./structure.ts";

const fields = section({
  zone: required("The name of a Route 53 hosted zone in this account.", dnsName()),
  ...eksChartFields,
});

export const dnsSchema = checked(fields, ({ values = {} }, report) => {
  for (const key of ["txtOwnerId", "txtPrefix", "txtSuffix", "registry"].filter((one) => one in values)) {
    report(
      ["values", key],
      `slipway finds its records by the TXT ownership records that ${key} changes, so down would leave them behind.`,
      "Remove it, or set install: false and run your own under charts.",
    );
  }
});

export function checkDnsTarget({ eks, dns }: { eks?: unknown; dns?: unknown }, report: Report): void {
  if (dns && !eks) report(["dns"], "dns is for Route 53, and needs eks.", "Install external-dns under charts instead.");
}
