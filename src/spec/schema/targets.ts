/** Where a platform can run. A spec has exactly one of these keys. */
export const TARGETS = ["eks", "aks", "existing"] as const;
