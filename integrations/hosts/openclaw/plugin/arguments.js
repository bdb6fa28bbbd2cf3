// OpenClaw checks a call against its schema before the bridge can read it, and refuses a list that came as text.

/** @import { Parameters } from "./openclaw.js" */

/**
 * Gives each argument a form that passes that check. What it means is left to the bridge.
 * @param {Parameters} parameters
 * @param {string[]} nothing Words that a model sends for an argument that it does not mean.
 * @param {unknown} given
 */
export function fitted(parameters, nothing, given) {
  if (typeof given !== "object" || given === null || Array.isArray(given)) return given;
  const entries = Object.entries(given).flatMap(([name, value]) => {
    const schema = parameters.properties[name];
    if (typeof value !== "string" || (schema?.type === "string" && !schema.enum)) return [[name, value]];
    if (schema?.type === "array") return [[name, [value]]];
    return !value.trim() || nothing.includes(value.trim()) ? [] : [[name, value.trim().toLowerCase()]];
  });
  return Object.fromEntries(entries);
}
