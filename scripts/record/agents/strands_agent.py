from tracing import app  # isort: skip

import shop
from strands import Agent, tool
from strands.models.openai import OpenAIModel

agent = Agent(
    name="shop",
    model=OpenAIModel(model_id=shop.MODEL),
    system_prompt=shop.INSTRUCTIONS,
    tools=[tool(function) for function in shop.TOOLS],
    callback_handler=None,
)


async def answer(message: str) -> str:
    return str(await agent.invoke_async(message)).strip()


shop.serve(app, answer)
