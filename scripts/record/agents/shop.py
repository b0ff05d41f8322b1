"""The shop's tools, which log each run for expected.json, and the /chat route of every Python agent."""

import functools
import inspect
import json
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI

MODEL = "gpt-4o-mini"
INSTRUCTIONS = "You help a shop's customers."


def log_call(name: str, started: float, arguments: dict[str, Any], result: Any, error: str | None = None) -> None:
    call = {"name": name, "started": started, "arguments": arguments, "result": result, "error": error}
    with Path(os.environ["TOOL_LOG"]).open("a") as log:
        log.write(json.dumps(call) + "\n")


def logged(tool: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(tool)
    def run(*args: Any, **kwargs: Any) -> Any:
        started, arguments = time.time(), inspect.signature(tool).bind(*args, **kwargs).arguments
        time.sleep(0.03)
        try:
            result = tool(*args, **kwargs)
        except RuntimeError as error:
            log_call(tool.__name__, started, arguments, None, str(error))
            raise
        log_call(tool.__name__, started, arguments, result)
        return result

    return run


@logged
def check_order_status(order_id: str) -> dict:
    """Look up an order.

    Args:
        order_id: The order.
    """
    shipment = {"status": "shipped", "carrier": "FedEx", "insured": True, "delivered_at": None, "total": 149.99}
    return {"order_id": order_id, **shipment}


@logged
def update_shipping_address(order_id: str, address: dict, notify: bool) -> str:
    """Send an order elsewhere.

    Args:
        order_id: The order.
        address: Where to.
        notify: Tell the customer.
    """
    return f"{order_id} now ships to {address['street']}, {address['city']}"


@logged
def search_products(query: str, tags: list[str], max_price: float, limit: int, in_stock_only: bool) -> list:
    """Search the catalog.

    Args:
        query: Words.
        tags: Tags.
        max_price: Highest price.
        limit: Most results.
        in_stock_only: Skip sold-out goods.
    """
    return [
        {"sku": "TEA-1", "title": "抹茶 starter set", "price": 34.9, "in_stock": True},
        {"sku": "TEA-2", "title": "Thé matcha 🍵", "price": 48, "in_stock": False},
    ]


@logged
def initiate_refund(order_id: str, reason: str) -> dict:
    """Refund an order.

    Args:
        order_id: The order.
        reason: Why.
    """
    raise RuntimeError(f"payment gateway unavailable for {order_id}")


@logged
def get_return_policy() -> str:
    """Quote the return policy."""
    return 'Returns are free for 30 days.\nItems marked "final sale" stay with you.'


TOOLS = [check_order_status, update_shipping_address, search_products, initiate_refund, get_return_policy]


def serve(app: FastAPI, answer: Callable[[str], Awaitable[str]]) -> None:
    @app.post("/chat")
    async def chat(body: dict[str, str]) -> dict[str, str]:
        return {"reply": await answer(body["message"])}

    uvicorn.run(app, host="127.0.0.1", port=int(os.environ["PORT"]), log_level="warning")
