// What the rules over a spec's user data share with those over a plan's.

/** EC2's limit, before base64. */
export const MAX_USER_DATA_BYTES = 16 * 1024;
/** As a command of a script, or of a cloud-config's `runcmd`. */
export const CALLS_BOOTSTRAP = /^[ \t]*(?:- +)?(?:(?:sudo|exec|(?:\/bin\/)?(?:ba)?sh) +)*\/etc\/eks\/bootstrap\.sh\b/m;

export type UserDataProblem = [
  rule: "user-data-format" | "user-data-bootstrap",
  what: string,
  fix: string,
  severity?: "warning",
];
