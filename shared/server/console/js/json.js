// Reads JSON without rounding its numbers.

const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}:,]/g;

/**
 * An integer too large for a JavaScript number becomes a string.
 * @param {string} text
 */
export function parseJson(text) {
  return JSON.parse(text, keepDigits);
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}

/**
 * The text of each member of a JSON object, exactly as written. Null if `text` is anything else.
 * @param {string} text
 */
export function objectMembers(text) {
  if (!text.trimStart().startsWith("{") || !isJson(text)) return null;
  /** @type {Map<string, string>} */
  const members = new Map();
  let [depth, previous, key, start] = [0, "", "", 0];
  for (const { 0: token, index } of text.matchAll(STRING_OR_PUNCTUATION)) {
    if (depth === 1 && token === ":") [key, start] = [JSON.parse(previous), index + 1];
    if (depth === 1 && start && (token === "," || token === "}")) members.set(key, text.slice(start, index).trim());
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    previous = token;
  }
  return members;
}

/** @param {string} text */
function isJson(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
