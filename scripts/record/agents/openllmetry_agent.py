from tracing import app  # isort: skip

import shop
from openai_loop import BY_NAME, converse
from traceloop.sdk.decorators import agent, tool

TOOLS = {name: tool(name=name)(function) for name, function in BY_NAME.items()}


async def run_tool(name: str, arguments: dict, call_id: str) -> object:
    return TOOLS[name](**arguments)


@agent(name="shop")
async def answer(message: str) -> str:
    return await converse(message, run_tool)


shop.serve(app, answer)
