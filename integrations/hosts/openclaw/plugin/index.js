// Connects OpenClaw's hooks, tools and chat commands to `mnemolog bridge`.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { fitted } from "./arguments.js";
import { Bridge } from "./bridge.js";
import { TOOL_PREFIX, filesAt, filesIn, isGroup, outcomeOf, senderOf, sessionOf } from "./turns.js";

/** @import { Api, Installed, Origin, Tool } from "./openclaw.js" */

// OpenClaw drops a prompt hook that takes over 15 seconds, and the model would then be told nothing.
const PROMPT_PATIENCE = 12_000;
const PATIENCE = 60_000;
// After these the conversation goes on, and so do its working notes.
const PAUSES = ["compaction", "shutdown", "restart"];

/** @type {Installed} */
const installed = JSON.parse(readFileSync(new URL("installed.json", import.meta.url), "utf8"));

/**
 * OpenClaw loads a plugin more than once in a process, and every copy must reach the same turns.
 * @param {Api} api
 * @returns {{ bridge: Bridge, turns: Map<string, { session: string, turn: string, late: boolean }> }}
 */
function sharedState(api) {
  const key = Symbol.for(installed.command.join(" "));
  const warn = (/** @type {string} */ message) => api.logger.warn(`mnemolog: ${message}`);
  /** @type {any} */
  const shared = globalThis;
  return (shared[key] ??= { bridge: new Bridge(installed.command, warn), turns: new Map() });
}

/** @param {Api} api */
function register(api) {
  const { bridge, turns } = sharedState(api);
  const runOf = (/** @type {Origin} */ context) => `${sessionOf(context)} ${context.runId}`;

  /** Memory's trouble never fails a turn: it is logged, and the answer is undefined. */
  const ask = (
    /** @type {string} */ method,
    /** @type {Record<string, unknown>} */ params,
    patience = PATIENCE,
  ) =>
    bridge.request(method, params, patience).catch((error) => {
      api.logger.warn(`mnemolog: the bridge failed at ${method}: ${error.message}`);
    });
  const sync = (/** @type {string | undefined} */ folder) =>
    folder && ask("sync", { host: "openclaw", folder }, PROMPT_PATIENCE);

  // Python and the embedding model load now, and not while someone waits for a reply.
  api.on("gateway_start", () => void ask("prepare", {}));
  api.on("gateway_stop", () => bridge.stop());

  api.on("before_prompt_build", async (event, context) => {
    const message = event.currentUserMessage ?? event.prompt;
    // The end of a run can come after the next has begun, so each names its turn.
    const begun = { session: sessionOf(context), turn: randomUUID(), late: true };
    turns.set(runOf(context), begun);
    const params = {
      session: begun.session,
      turn: begun.turn,
      message,
      sender: senderOf(context, true),
      files: await filesAt(context.workspaceDir),
    };
    const answer = await ask("begin", params, PROMPT_PATIENCE);
    begun.late = !answer;
    return { prependContext: answer?.text ?? installed.words.unavailable };
  });

  api.on("llm_input", async (event, context) => {
    const files = filesIn(event.systemPrompt ?? "", context.workspaceDir);
    await ask("loaded", { session: sessionOf(context), files });
  });

  api.on("agent_end", async (event, context) => {
    const begun = turns.get(runOf(context));
    turns.delete(runOf(context));
    if (begun) await ask("end", { ...begun, ...outcomeOf(event.messages ?? []) });
    await sync(context.workspaceDir);
  });

  // This comes before OpenClaw reads the files, which `before_prompt_build` does not.
  api.on("before_model_resolve", async (_, context) => void (await sync(context.workspaceDir)));

  api.on("session_end", async (event, context) => {
    if (!PAUSES.includes(event.reason ?? "")) await ask("close", { session: sessionOf(context) });
  });

  for (const { name, description, parameters } of installed.tools) {
    /** @returns {Tool} */
    const create = (/** @type {Origin} */ context) => ({
      name: TOOL_PREFIX + name,
      label: `Mnemolog ${name}`,
      description,
      parameters,
      // Otherwise the model would have to search for the tool before it could save anything.
      catalogMode: "direct-only",
      prepareArguments: (given) => fitted(parameters, installed.nothing, given),
      async execute(_, given) {
        const session = sessionOf(context);
        // Without a turn, the bridge would act for whoever last began one.
        const turn = [...turns.values()].findLast((each) => each.session === session)?.turn ?? "none";
        const answer = await ask("call", { session, turn, name, arguments: given });
        // A failure is returned: if it were thrown, OpenClaw would log the arguments, where no erasure goes.
        const details = answer && !answer.error ? {} : { status: "error" };
        return { content: [{ type: "text", text: answer?.text ?? installed.words.no_answer }], details };
      },
    });
    api.registerTool(create, { name: TOOL_PREFIX + name });
  }

  api.registerCommand({
    name: "mnemolog",
    description: "Correct, approve or forget a memory, in your own name.",
    acceptsArgs: true,
    async handler(context) {
      const isAdmitted =
        context.channel !== "webchat" || context.gatewayClientScopes?.includes("operator.admin");
      const sender = senderOf(context, Boolean(context.isAuthorizedSender && isAdmitted));
      const where = { session: sessionOf(context), group: isGroup(context) };
      const answer = await ask("command", { text: context.args ?? "", sender, ...where });
      await sync(
        context.agentId && api.runtime.agent.resolveAgentWorkspaceDir(context.config, context.agentId),
      );
      return { text: answer?.text ?? installed.words.no_answer };
    },
  });
}

export default { id: "mnemolog", name: "Mnemolog", register };
