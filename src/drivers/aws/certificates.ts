import type { Aws } from "./clients.ts";
import { allPages } from "./resources.ts";

/** The region's issued ACM certificates, each with all of its domain names. */
export async function issuedCertificates(aws: Aws): Promise<{ domains: string[]; inUse: boolean }[]> {
  const { client, sdk } = await aws.acm();
  // Without this, ACM lists only RSA 2048 certificates.
  const Includes = { keyTypes: Object.values(sdk.KeyAlgorithm) };
  const pages = sdk.paginateListCertificates({ client }, { CertificateStatuses: ["ISSUED"], Includes });
  const found = [];
  for (const summary of await allPages(pages, (page) => page.CertificateSummaryList)) {
    const { CertificateArn, DomainName = "", InUse = false } = summary;
    let names = summary.SubjectAlternativeNameSummaries;
    if (!names || summary.HasAdditionalSubjectAlternativeNames) {
      const { Certificate } = await client.send(new sdk.DescribeCertificateCommand({ CertificateArn }));
      names = Certificate?.SubjectAlternativeNames ?? names;
    }
    found.push({ domains: [DomainName, ...(names ?? [])], inUse: InUse });
  }
  return found;
}
