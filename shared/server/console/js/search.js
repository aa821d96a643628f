// Ranks definitions by how well they match a search.

/** @import { Definition } from "./types.js" */

/**
 * The best match is first. Among equal matches, those that the caller can run come first.
 * @param {Definition[]} definitions
 * @param {string} search
 */
export function ranked(definitions, search) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const isBlocked = (/** @type {Definition} */ each) => Number(Boolean(each.missing_claims?.length));
  return definitions
    .map((definition) => ({ definition, rank: rankOf(definition, words) }))
    .filter(({ rank }) => rank >= 0)
    .sort(
      (a, b) =>
        a.rank - b.rank ||
        isBlocked(a.definition) - isBlocked(b.definition) ||
        a.definition.title.localeCompare(b.definition.title),
    )
    .map(({ definition }) => definition);
}

/**
 * 0 is the best, and -1 is no match.
 * @param {Definition} definition
 * @param {string[]} words
 */
function rankOf({ name, title, description }, words) {
  const phrase = words.join(" ");
  const names = [name.toLowerCase(), title.toLowerCase()];
  const hasEveryWord = (/** @type {string} */ text) => words.every((word) => text.includes(word));
  return [
    names.includes(phrase),
    names.some((text) => text.startsWith(phrase)),
    hasEveryWord(names.join(" ")),
    hasEveryWord([...names, description?.toLowerCase()].join(" ")),
  ].indexOf(true);
}
