from tracing import app  # isort: skip

import shop
from agent_framework import Agent
from agent_framework.openai import OpenAIChatCompletionClient

client = OpenAIChatCompletionClient(model=shop.MODEL)
agent = Agent(client=client, name="shop", instructions=shop.INSTRUCTIONS, tools=shop.TOOLS)
session = agent.create_session()


async def answer(message: str) -> str:
    return (await agent.run(message, session=session)).text


shop.serve(app, answer)
