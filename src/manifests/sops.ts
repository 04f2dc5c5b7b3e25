/** How SOPS writes each value that it encrypts, in every format. */
export function isSopsEncrypted(value: unknown): boolean {
  return typeof value === "string" && value.startsWith("ENC[AES256_GCM,");
}
