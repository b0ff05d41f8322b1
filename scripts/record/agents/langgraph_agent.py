from tracing import app  # isort: skip

import shop
from langchain.agents import create_agent
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage


@wrap_tool_call
async def report_failures(request, handler):
    try:
        return await handler(request)
    except RuntimeError as error:
        return ToolMessage(str(error), tool_call_id=request.tool_call["id"], status="error")


agent = create_agent(f"openai:{shop.MODEL}", shop.TOOLS, system_prompt=shop.INSTRUCTIONS, middleware=[report_failures])
history = []


async def answer(message: str) -> str:
    history[:] = (await agent.ainvoke({"messages": [*history, ("user", message)]}))["messages"]
    return history[-1].text


shop.serve(app, answer)
