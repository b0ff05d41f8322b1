"""An AgentField reasoner with one skill. A mesh dispatches its calls, so only discovery needs a control plane."""

import dataclasses
import os
import sys

import uvicorn
from agentfield import Agent, AIConfig
from agentfield.mesh import AgentMesh
from agentfield.tool_calling import ToolCallConfig

model = AIConfig(model="openai/scripted", api_key="scripted", api_base=os.environ["OPENAI_BASE_URL"])
app = Agent("shop", os.environ["AGENTFIELD_SERVER_URL"], ai_config=model, enable_did=False, vc_enabled=False)
LIMITS = {"Limited": {"max_tool_calls": 1}, "Lazy": {"schema_hydration": "lazy", "max_turns": 2}}


@app.skill()
def check_order(order: str) -> dict:
    return {"order": order, "status": "shipped"}


@app.reasoner()
async def chat(message: str) -> dict:
    result = await app.ai(user=message, tools=ToolCallConfig(**LIMITS.get(message.split(":")[0], {})))
    return {"reply": result.text, "trace": dataclasses.asdict(result.trace)}


@app.reasoner()
async def untold(message: str) -> dict:
    """Returns no trace, as happens with `schema=`."""
    return {"reply": (await app.ai(user=message, tools="discover")).text}


AgentMesh([app])
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
