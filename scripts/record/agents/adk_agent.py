from tracing import app  # isort: skip

import time

import shop
from google.adk.agents import LlmAgent
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.tools.agent_tool import AgentTool
from google.genai.types import Content, Part

started = {}


def note_start(tool, args, tool_context):
    started[tool_context.function_call_id] = time.time()


def log_supplied_tool(tool, args, tool_context, tool_response):
    """The tools that ADK supplies cannot log themselves."""
    if tool.name in {"transfer_to_agent", "catalog"}:
        shop.log_call(tool.name, started[tool_context.function_call_id], args, tool_response)


def report_failure(tool, args, tool_context, error):
    return {"error": str(error)}


def member(name: str, **parts) -> LlmAgent:
    return LlmAgent(
        name=name,
        description=f"The shop's {name} agent.",
        model=LiteLlm(f"openai/{shop.MODEL}"),
        instruction=shop.INSTRUCTIONS,
        before_tool_callback=note_start,
        after_tool_callback=log_supplied_tool,
        on_tool_error_callback=report_failure,
        **parts,
    )


catalog = member("catalog", tools=[shop.search_products])
orders = member("orders", tools=[*(t for t in shop.TOOLS if t is not shop.search_products), AgentTool(catalog)])
runner = InMemoryRunner(member("front_desk", sub_agents=[orders]), app_name="shop")
runner.auto_create_session = True


async def answer(message: str) -> str:
    content = Content(role="user", parts=[Part(text=message)])
    events = [event async for event in runner.run_async(user_id="customer", session_id="visit", new_message=content)]
    return events[-1].content.parts[0].text


shop.serve(app, answer)
