from tracing import app  # isort: skip

import os

import shop
from fastmcp import Client
from openai_loop import converse


async def answer(message: str) -> str:
    async with Client(os.environ["MCP_URL"]) as client:

        async def run_tool(name: str, arguments: dict, call_id: str) -> str:
            return (await client.call_tool(name, arguments)).content[0].text

        return await converse(message, run_tool)


shop.serve(app, answer)
