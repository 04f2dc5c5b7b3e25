import { existsSync, readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { rootCertificates } from "node:tls";
import { messageOf, SlipwayError } from "../../diagnostics/error.ts";
import type { Variables } from "../environment.ts";

/** Where Debian, Fedora, openSUSE, and Alpine or macOS keep the system's CAs. */
const SYSTEM_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/ca-bundle.pem",
  "/etc/ssl/cert.pem",
];

/** A file of CA certificates. `source` is the setting that names it. */
export function readBundle(path: string, source: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch (cause) {
    throw new SlipwayError(`${path}, which ${source} names, cannot be read: ${messageOf(cause)}.`, {
      fix: `Point ${source} at a PEM file of CA certificates.`,
      cause,
    });
  }
}

/**
 * The CAs that a Go program such as kubectl trusts by default, and Node's own. Node alone reads neither the system's
 * nor `SSL_CERT_FILE` and `SSL_CERT_DIR`.
 */
export function defaultAuthorities({ SSL_CERT_FILE, SSL_CERT_DIR = "", NODE_EXTRA_CA_CERTS }: Variables): string[] {
  const listed = SSL_CERT_DIR.split(delimiter)
    .filter(existsSync)
    .flatMap((folder) => readdirSync(folder).map((name) => join(folder, name)));
  const files = [SSL_CERT_FILE || SYSTEM_BUNDLES.find(existsSync), NODE_EXTRA_CA_CERTS, ...listed];
  return [...rootCertificates, ...files.flatMap((file) => (file ? readOrSkip(file) : []))];
}

/** Go skips a file that it cannot read. */
function readOrSkip(file: string): string[] {
  try {
    return [readFileSync(file, "utf8")];
  } catch {
    return [];
  }
}
