"""The commands and the script that play a simulation from Future AGI's client."""

INSTALL = 'pip install agent-simulate fi-instrumentation-otel traceai-openai "opentelemetry-instrumentation>=0.50b0"'
VARIABLES = """\
export FI_BASE_URL={url}
export FI_API_KEY=YOUR_CALLSHEET_KEY
export FI_SECRET_KEY=unused"""
SCRIPT = """\
import asyncio

from fi.simulate import AgentInput, TestRunner
from fi_instrumentation import FITracer, register
from fi_instrumentation.fi_types import ProjectType
from traceai_openai import OpenAIInstrumentor

provider = register(project_name={project!r}, project_type=ProjectType.OBSERVE)
OpenAIInstrumentor().instrument(tracer_provider=provider)
tracer = FITracer(provider.get_tracer(__name__))


async def agent(turn: AgentInput) -> str:
    with tracer.start_as_current_span("agent-turn", attributes={{"thread_id": turn.thread_id}}):
        # Call your agent here. turn.messages holds the conversation so far.
        return "You said: " + turn.new_message["content"]


asyncio.run(TestRunner().run_test(run_test_name={name!r}, agent_callback=agent))
"""
