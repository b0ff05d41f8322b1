import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import * as ai from "ai";
import { INSTRUCTIONS, MODEL, TOOLS, serve } from "./shop.mjs";

const provider = createOpenAICompatible({ name: "openai", baseURL: process.env.OPENAI_BASE_URL, includeUsage: true });
const content = !process.env.NO_CONTENT;
const telemetry = { isEnabled: true, recordInputs: content, recordOutputs: content };
const settings = {
  model: provider(MODEL),
  tools: Object.fromEntries(
    TOOLS.map(({ name, description, schema, run }) => [name, ai.tool({ description, inputSchema: schema, execute: run })]),
  ),
  stopWhen: ai.stepCountIs(5),
  ...(process.env.AI_SDK === "6"
    ? { system: INSTRUCTIONS, experimental_telemetry: telemetry }
    : { instructions: INSTRUCTIONS, telemetry }),
};
const messages = [];

serve(async (message) => {
  messages.push({ role: "user", content: message });
  const result = await (process.env.STREAM ? ai.streamText : ai.generateText)({ ...settings, messages });
  const text = await result.text;
  messages.push(...((await result.responseMessages) ?? (await result.response).messages));
  return text;
});
