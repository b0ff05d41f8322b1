from tracing import app  # isort: skip

import asyncio
import os
import time

import shop
import smolagents


class FinalAnswerTool(smolagents.FinalAnswerTool):
    def forward(self, answer: str) -> str:
        shop.log_call(self.name, time.time(), {"answer": answer}, answer)
        return answer


agent = getattr(smolagents, os.environ.get("AGENT_CLASS", "ToolCallingAgent"))(
    tools=[*map(smolagents.tool, shop.TOOLS), FinalAnswerTool()],
    model=smolagents.OpenAIModel(shop.MODEL),
    verbosity_level=0,
)
# The stock prompt is some 10 kB, and every model span would repeat it.
agent.prompt_templates["system_prompt"] = shop.INSTRUCTIONS


async def answer(message: str) -> str:
    return str(await asyncio.to_thread(agent.run, message, reset=False))


shop.serve(app, answer)
