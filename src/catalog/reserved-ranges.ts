/** Reserved for documentation by RFC 5737. */
export const DOCUMENTATION_RANGES = ["192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24"];

export const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"];

/** The other IPv4 ranges that IANA reserves. The EKS user guide rules out all of them in `publicAccessCidrs`. */
export const NON_PUBLIC_RANGES = [
  ...PRIVATE_RANGES,
  "0.0.0.0/8",
  "100.64.0.0/10",
  "127.0.0.0/8",
  "169.254.0.0/16",
  "192.0.0.0/24",
  "192.88.99.0/24",
  "198.18.0.0/15",
  "224.0.0.0/3",
];
