import tracing  # noqa: F401  # isort: skip

import os

import shop
from fastmcp import FastMCP

server = FastMCP("shop-tools", tools=shop.TOOLS)
server.run(transport="http", host="127.0.0.1", port=int(os.environ["PORT"]), show_banner=False)
