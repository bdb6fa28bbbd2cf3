// The part of OpenClaw 2026.9.6's plugin API that is used here. Its own types come only with all of it.

export interface Origin {
  sessionId?: string;
  sessionKey?: string;
  agentId?: string;
  workspaceDir?: string;
  channel?: string;
  senderId?: string;
  runId?: string;
  trigger?: string;
  inputProvenance?: { kind: string };
}

export interface CommandContext extends Origin {
  args?: string;
  from?: string;
  config: object;
  isAuthorizedSender: boolean;
  gatewayClientScopes?: string[];
}

export interface Message {
  role: string;
  content?: string | { type: string; text?: string; name?: string; arguments?: unknown }[];
}

export interface Parameters {
  properties: Record<string, { type: string; enum?: string[] } | undefined>;
}

export interface Tool {
  name: string;
  label: string;
  description: string;
  parameters: Parameters;
  catalogMode: "direct-only";
  prepareArguments(given: unknown): unknown;
  execute(
    id: string,
    given: unknown,
  ): Promise<{ content: { type: "text"; text: string }[]; details: object }>;
}

interface Events {
  gateway_start: object;
  gateway_stop: object;
  before_model_resolve: object;
  before_prompt_build: { prompt: string; currentUserMessage?: string };
  llm_input: { systemPrompt?: string };
  agent_end: { messages?: Message[] };
  session_end: { reason?: string };
}

export interface Api {
  logger: { warn(message: string): void };
  runtime: { agent: { resolveAgentWorkspaceDir(config: object, agentId: string): string } };
  on<Name extends keyof Events>(name: Name, handler: (event: Events[Name], context: Origin) => unknown): void;
  registerTool(create: (context: Origin) => Tool, options: { name: string }): void;
  registerCommand(command: {
    name: string;
    description: string;
    acceptsArgs: boolean;
    handler(context: CommandContext): Promise<{ text: string }>;
  }): void;
}

// The rest is Mnemolog's.

export interface Sender {
  id: string;
  authenticated: boolean;
}

/** What `mnemolog install openclaw` writes beside the plugin. */
export interface Installed {
  nothing: string[];
  command: string[];
  words: { unavailable: string; no_answer: string };
  tools: { name: string; description: string; parameters: Parameters }[];
}
