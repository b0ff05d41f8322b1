import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { INSTRUCTIONS, MODEL, TOOLS, serve } from "./shop.mjs";

const agent = createAgent({
  model: new ChatOpenAI({ model: MODEL, configuration: { baseURL: process.env.OPENAI_BASE_URL } }),
  systemPrompt: INSTRUCTIONS,
  tools: TOOLS.map(({ run, ...definition }) => tool(run, definition)),
});
let messages = [];

serve(async (message) => {
  ({ messages } = await agent.invoke({ messages: [...messages, { role: "user", content: message }] }));
  return messages.at(-1).text;
});
