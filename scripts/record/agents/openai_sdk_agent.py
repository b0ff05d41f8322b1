from tracing import app  # isort: skip

import shop
from agents import Agent, Runner, function_tool, set_default_openai_api

set_default_openai_api("chat_completions")
tools = [function_tool(tool, strict_mode=False, failure_error_function=lambda _, e: str(e)) for tool in shop.TOOLS]
agent = Agent(name="shop", instructions=shop.INSTRUCTIONS, model=shop.MODEL, tools=tools)
history = []


async def answer(message: str) -> str:
    result = await Runner.run(agent, [*history, {"role": "user", "content": message}])
    history[:] = result.to_input_list()
    return result.final_output


shop.serve(app, answer)
