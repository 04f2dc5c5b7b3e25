/** Whether the whole text fits a pattern in which `*` is any run of characters and `?` is exactly one. */
export function globMatches(pattern: string, text: string): boolean {
  let at = 0;
  let next = 0;
  // Only the latest star is ever widened, which keeps the time within pattern length × text length.
  let star = -1;
  let starEnd = 0;
  while (next < text.length) {
    if (pattern[at] === "*") {
      star = at++;
      starEnd = next;
    } else if (pattern[at] === "?" || pattern[at] === text[next]) {
      at++;
      next++;
    } else if (star >= 0) {
      at = star + 1;
      next = ++starEnd;
    } else return false;
  }
  while (pattern[at] === "*") at++;
  return at === pattern.length;
}
