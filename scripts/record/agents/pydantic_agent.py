from tracing import app  # isort: skip

import os

import shop
from pydantic_ai import Agent, InstrumentationSettings
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.mcp import MCPToolset


class ReportFailures(AbstractCapability):
    """Without this, a tool's exception ends the run."""

    async def on_tool_execute_error(self, ctx, *, error, **call):
        raise ToolFailed(str(error)) from error


if os.environ.get("NO_CONTENT"):
    Agent.instrument_all(InstrumentationSettings(include_content=False))
if url := os.environ.get("MCP_URL"):
    tools = {"toolsets": [MCPToolset(url)]}
else:
    tools = {"tools": shop.TOOLS, "capabilities": [ReportFailures()]}
agent = Agent(f"openai-chat:{shop.MODEL}", name="shop", instructions=shop.INSTRUCTIONS, **tools)
history = []


async def answer(message: str) -> str:
    result = await agent.run(message, message_history=history)
    history.extend(result.new_messages())
    return result.output


shop.serve(app, answer)
