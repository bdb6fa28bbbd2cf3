// Reads what the bridge needs out of OpenClaw's events.

import { readFile } from "node:fs/promises";
import { join } from "node:path";

/** @import { CommandContext, Message, Origin, Sender } from "./openclaw.js" */

export const TOOL_PREFIX = "mnemolog_";
const FILES = ["MEMORY.md", "USER.md"];
const MOST_LOADED = 20_000;

/**
 * OpenClaw runs a turn only for a sender whom the channel has identified and its policy lets in.
 * On WebChat the id is whatever the client calls itself, and the proof is the gateway's credential.
 * @param {Origin} origin
 * @param {boolean} authenticated
 * @returns {Sender | undefined}
 */
export function senderOf({ channel, senderId, trigger, inputProvenance }, authenticated) {
  // A message from another session has the trigger `user` too.
  const isFromPerson =
    (trigger ?? "user") === "user" && (inputProvenance?.kind ?? "external_user") === "external_user";
  if (!isFromPerson || !channel) return undefined;
  if (channel === "webchat") return { id: "webchat:operator", authenticated };
  // With no sender at all, `people_only` would not keep them out.
  return { id: `${channel}:${senderId || "anonymous"}`, authenticated };
}

/**
 * OpenClaw does not say, so any chat that is not clearly with one person counts as a group.
 * @param {CommandContext} context
 */
export function isGroup({ channel, sessionKey = "", from, senderId }) {
  if (/:(group|channel):/.test(sessionKey)) return true;
  const isFromSender = Boolean(senderId) && [senderId, `${channel}:${senderId}`].includes(from);
  return !(channel === "webchat" || sessionKey.includes(":direct:") || isFromSender);
}

/**
 * The memory files as they are on disk, since the prompt that will have them is not yet built.
 * @param {string | undefined} workspace
 */
export async function filesAt(workspace) {
  /** @type {Record<string, string>} */
  const files = {};
  for (const name of FILES) {
    const text = workspace && (await readFile(join(workspace, name), "utf8").catch(() => ""));
    if (text) files[name] = text.slice(0, MOST_LOADED);
  }
  return files;
}

/** @param {Origin} origin */
export function sessionOf({ sessionId, sessionKey }) {
  return `openclaw:${sessionId ?? sessionKey ?? "none"}`;
}

/**
 * The memory files, as far as they stand in the system prompt: OpenClaw trims them, or leaves them out.
 * @param {string} systemPrompt
 * @param {string | undefined} workspace
 */
export function filesIn(systemPrompt, workspace) {
  /** @type {Record<string, string>} */
  const files = {};
  const sections = systemPrompt.split(`\n## ${workspace}/`).slice(1);
  for (const name of FILES) {
    const section = sections.find((text) => text.startsWith(`${name}\n`));
    const text = section?.slice(name.length + 1).split("\n<!-- /openclaw:")[0];
    if (text && !text.startsWith("[MISSING]")) files[name] = text;
  }
  return files;
}

/**
 * What the model said and did since the last user message. The bridge has seen its own tools' arguments.
 * @param {Message[]} messages
 */
export function outcomeOf(messages) {
  const parts = messages
    .slice(messages.findLastIndex(({ role }) => role === "user") + 1)
    .filter(({ role }) => role === "assistant")
    .flatMap(({ content }) =>
      typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []),
    );
  return {
    reply: parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n"),
    tool_calls: parts
      .filter((part) => part.type === "toolCall")
      .map(({ name, arguments: given }) =>
        name?.startsWith(TOOL_PREFIX)
          ? { name: name.slice(TOOL_PREFIX.length), own: true }
          : { name, arguments: given },
      ),
  };
}
