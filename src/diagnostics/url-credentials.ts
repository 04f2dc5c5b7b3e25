/** A password may hold `/` or `@`. An image's digest follows an `@` too. */
const USER_INFO =
  /(\w:\/\/?|(?:repository|chartMirror): ["']?(?![a-z]+:\/))([^\s"'/:]{0,200}:(?!\/\/)[^\s"']{1,4000}|[^\s"'/]{1,4000})(?=@(?!sha\d+:))/g;
const QUERY_VALUE = /([?&][\w-]{0,40}(?:token|sig|signature|password|secret|key)=)([^\s"'&]+)/gi;
const ONLY_VARIABLES = /^([\w.-]+:)?(\$\{(secret:)?\w+\}:?)+$/;

/** Masks the credentials in URLs, one character for one, so that a caret under the text stays in place. */
export function withoutUrlCredentials(text: string): string {
  if (!/[@?]/.test(text)) return text;
  const mask = (whole: string, before: string, credentials: string): string =>
    ONLY_VARIABLES.test(credentials) ? whole : before + "*".repeat(credentials.length);
  return text.replace(USER_INFO, mask).replace(QUERY_VALUE, mask);
}
