// The ledger's ids, and the page that each has.

/** @type {Record<string, string>} */
const SECTIONS = { m: "memories", d: "decisions", x: "erasure" };

/** Whether it is the id of something that has a page. @param {string} text */
export const isId = (text) => /^[mdx]_[0-9a-f]{16}$/.test(text);

/** @param {string} id */
export const isMemory = (id) => id.startsWith("m_");

/** @param {string} id */
export const addressOf = (id) => `#/${SECTIONS[id[0]]}/${encodeURIComponent(id)}`;
