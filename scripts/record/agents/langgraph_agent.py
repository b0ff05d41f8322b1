from tracing import app  # isort: skip

import shop
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatOpenAI(model=shop.MODEL).bind_tools(shop.TOOLS)


async def ask(state: MessagesState) -> dict:
    return {"messages": await model.ainvoke([("system", shop.INSTRUCTIONS), *state["messages"]])}


graph = StateGraph(MessagesState).add_node("model", ask).add_node(ToolNode(shop.TOOLS, handle_tool_errors=True))
agent = (
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model").compile()
)
history = []


async def answer(message: str) -> str:
    history[:] = (await agent.ainvoke({"messages": [*history, ("user", message)]}))["messages"]
    return history[-1].text


shop.serve(app, answer)
