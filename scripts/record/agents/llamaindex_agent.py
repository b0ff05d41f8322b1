from tracing import app  # isort: skip

import os

import shop
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow import Context
from llama_index.llms.openai import OpenAI

model = OpenAI(model=shop.MODEL, api_base=os.environ["OPENAI_BASE_URL"])
agent = FunctionAgent(llm=model, system_prompt=shop.INSTRUCTIONS, tools=shop.TOOLS)
context = Context(agent)


async def answer(message: str) -> str:
    return str(await agent.run(message, ctx=context))


shop.serve(app, answer)
