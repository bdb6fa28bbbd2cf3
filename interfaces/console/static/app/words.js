// How numbers, times and the ledger's terms are put into words.

/** @type {Record<string, string>} */
const TERMS = {
  directive: "an agent's instruction or skill needs a person",
  policy: "this scope's policy needs a person for this kind",
  persons_word: "it changes what a person said",
  reverts: "it undoes a correction",
  suppressed: "it names someone who was erased",
  others_memory: "it changes another's memory",
  erasure: "an agent asks to erase",
  proposed: "it was offered for approval",
  over_budget: "did not fit the budget",
};

const DATE_AND_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** @param {string} term */
export const inWords = (term) => TERMS[term] ?? term.replaceAll("_", " ");

/** An id at the start stays as it is. @param {string} text */
export const capitalized = (text) => text.replace(/^[a-z](?!_)/, (letter) => letter.toUpperCase());

/** @param {number} number @param {string} singular */
export function count(number, singular, plural = singular.replace(/y$/, "ie") + "s") {
  return `${number.toLocaleString()} ${number === 1 ? singular : plural}`;
}

/** @param {string} time */
export const moment = (time) => DATE_AND_TIME.format(new Date(time));

/** Labels by value, for a `select`. @param {string[]} terms */
export const labelled = (terms) =>
  Object.fromEntries(terms.map((term) => [term, capitalized(inWords(term))]));

/** On one line. @param {string} text @param {number} length */
export function shortened(text, length) {
  const characters = [...text.slice(0, 4 * length).replace(/\s+/g, " ")];
  return characters.length > length
    ? characters.slice(0, length).join("").trimEnd() + "…"
    : characters.join("");
}
