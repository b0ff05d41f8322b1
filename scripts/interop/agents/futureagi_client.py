"""A tool-calling agent, traced by hand and by traceAI, played by Future AGI's simulation client."""

import asyncio
import json
import os
import sys
import time

# OpenTelemetry binds the clock when it is imported.
_time_ns = time.time_ns
time.time_ns = lambda: _time_ns() + int(os.environ.get("CLOCK_OFF_SECONDS", 0)) * 10**9

from fi.simulate import AgentInput, AgentResponse, TestRunner  # noqa: E402
from fi_instrumentation import register  # noqa: E402
from fi_instrumentation.fi_types import ProjectType  # noqa: E402
from openai import AsyncOpenAI  # noqa: E402
from traceai_openai import OpenAIInstrumentor  # noqa: E402

provider = register(project_name="support", project_type=ProjectType.OBSERVE)
OpenAIInstrumentor().instrument(tracer_provider=provider)
tracer, model = provider.get_tracer(__name__), AsyncOpenAI()
TOOLS = [{"type": "function", "function": {"name": "check_order", "parameters": {"type": "object"}}}]


def execute(call: dict) -> dict:
    name, arguments = call["function"]["name"], call["function"]["arguments"]
    with tracer.start_as_current_span(f"execute: {name}") as span:
        result = json.dumps(json.loads(arguments) | {"status": "shipped"})
        span.set_attributes({"tool.name": name, "tool.parameters": arguments, "tool.result": result})
    return {"role": "tool", "tool_call_id": call["id"], "content": result}


async def ask(messages: list[dict]) -> dict:
    answer = await model.chat.completions.create(model="scripted", messages=messages, tools=TOOLS)
    return answer.choices[0].message.model_dump(exclude_none=True)


async def agent(turn: AgentInput) -> str | AgentResponse:
    line = turn.new_message["content"]
    if line == "Crash":
        raise RuntimeError("The agent broke.")
    if line == "Vanish":
        os._exit(0)
    with tracer.start_as_current_span("agent-turn", attributes={"thread_id": turn.thread_id}):
        asked = await ask(turn.messages)
        if not (calls := asked.get("tool_calls")):
            return asked["content"]
        results = [execute(call) for call in calls]
        text = (await ask([*turn.messages, asked, *results]))["content"]
    return AgentResponse(content=text, tool_calls=calls, tool_responses=results) if "Report" in line else text


asyncio.run(TestRunner().run_test(run_test_name=sys.argv[1], agent_callback=agent))
