"""Asks an OpenAI-compatible model for text, or for a value that fits a JSON schema."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from simulations.outbound.guard import Policy, UrlRefused, check_url
from simulations.outbound.http import CallFailed, ConnectionFailed, Response, pause, request
from simulations.outbound.network import Deadline
from simulations.outbound.redaction import complaint
from tracing_ui.dialects.values import as_count, as_list, as_object, dig, parse_value

MAX_ATTEMPTS = 3
MAX_REPLY_BYTES = 4 * 1024 * 1024
_PASSING = (408, 500, 502, 503, 504, 529)
# Besides 400 and 422, llama.cpp and some gateways answer a response_format they cannot handle with 500 or 501.
_REJECTED = (400, 422, 500, 501)
_ABOUT_THE_QUESTION = (400, 413, 422)
_THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class ModelError(Exception):
    """The message is a sentence for the user, and never holds the key."""

    # An answer that could not be used has still been paid for.
    tokens: tuple[int | None, int | None] = (None, None)


class ModelUnavailable(ModelError):
    """The fault lies with the server or the settings, so another question would fail too."""


@dataclass(frozen=True, slots=True)
class Model:
    base_url: str
    name: str
    api_key: str = field(repr=False)
    policy: Policy
    # Covers every attempt at one question.
    timeout_seconds: float = 120
    # Why it cannot be asked at all, if it cannot.
    fault: str = ""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    # What the text spells, when a schema was given.
    value: Any
    # None when the server does not count them.
    input_tokens: int | None
    output_tokens: int | None


def complete(
    model: Model,
    messages: Sequence[Mapping[str, Any]],
    *,
    schema: Mapping[str, Any] | None = None,
    temperature: float | None = None,
    max_tokens: int | None = None,
    seed: int | None = None,
    timeout_seconds: float | None = None,
) -> Completion:
    """Raises only ModelError. The timeout covers every attempt."""
    if model.fault:
        raise ModelUnavailable(model.fault)
    try:
        check_url(model.base_url)
    except UrlRefused as error:
        raise ModelUnavailable(str(error)) from None
    # Importing the SDK takes about a second. Only a process that calls a model pays that, and not out of the timeout.
    import_module("openai")
    deadline = Deadline(timeout_seconds or model.timeout_seconds)
    tuning = {"temperature": temperature, "max_tokens": max_tokens, "seed": seed}
    tuning = {name: value for name, value in tuning.items() if value is not None}
    ways = _ways_to_ask([dict(message) for message in messages], schema)
    while (response := _post(model, ways[0] | tuning, deadline)).status in _REJECTED:
        if (accepted := _without_refused(tuning, response.text)) != tuning:
            tuning = accepted
        elif len(ways) > 1 and (response.status != 500 or re.search("response_format|schema|grammar", response.text)):
            del ways[0]
        else:
            break
    if response.status != 200:
        said = complaint(response.text, [model.api_key])
        failure = ModelError if response.status in _ABOUT_THE_QUESTION else ModelUnavailable
        raise failure(f"The model's server answered {response.status}{f': {said}' if said else '.'}")
    body = as_object(response.text)
    tokens = as_count(dig(body, "usage", "prompt_tokens")), as_count(dig(body, "usage", "completion_tokens"))
    try:
        text = _text(body, model)
        return Completion(text, None if schema is None else _value(text, schema, model), *tokens)
    except ModelError as error:
        error.tokens = tokens
        raise


def _ways_to_ask(messages: list[dict[str, Any]], schema: Mapping[str, Any] | None) -> list[dict[str, Any]]:
    """From the most binding to the one that every server takes."""
    if schema is None:
        return [{"messages": messages}]
    # A server may take response_format and ignore it, or enforce it without showing it to the model.
    rule = f"Answer with nothing but JSON that fits this JSON Schema:\n{json.dumps(schema, ensure_ascii=False)}"
    if messages and messages[0].get("role") == "system" and isinstance(messages[0].get("content"), str):
        messages = [{"role": "system", "content": f"{messages[0]['content']}\n\n{rule}"}, *messages[1:]]
    else:
        messages = [{"role": "system", "content": rule}, *messages]
    binding = {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": dict(schema)}}
    formats: tuple[dict[str, Any], ...] = (
        {"response_format": binding},
        {"response_format": {"type": "json_object"}},
        {},
    )
    return [{"messages": messages, **chosen} for chosen in formats]


def _without_refused(tuning: dict[str, Any], said: str) -> dict[str, Any]:
    """Reasoning models refuse a temperature, and know max_tokens by another name."""
    kept = {name: value for name, value in tuning.items() if name == "max_tokens" or name not in said}
    if "max_tokens" in kept and "max_completion_tokens" in said:
        kept["max_completion_tokens"] = kept.pop("max_tokens")
    return kept


def _post(model: Model, fields: dict[str, Any], deadline: Deadline) -> Response:
    """Unlike an agent, a model changes nothing when asked, so a passing failure is worth another attempt."""
    attempt = 0
    while True:
        attempt += 1
        try:
            response = _through_sdk(model, fields, deadline)
        except CallFailed as error:
            if not (isinstance(error, ConnectionFailed) and attempt < MAX_ATTEMPTS and pause(attempt, deadline)):
                raise ModelUnavailable(str(error)) from None
        else:
            if not (response.status in _PASSING and attempt < MAX_ATTEMPTS and pause(attempt, deadline, response)):
                return response


def _through_sdk(model: Model, fields: dict[str, Any], deadline: Deadline) -> Response:
    """The SDK writes the request and the guard sends it, with our headers: the SDK's take in OPENAI_* variables."""
    import httpx2
    import openai

    outcomes: list[Response | CallFailed] = []
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    if model.api_key:
        headers["Authorization"] = f"Bearer {model.api_key}"
    base = httpx2.URL(model.base_url)

    def forward(written: httpx2.Request) -> httpx2.Response:
        url, body = str(written.url.copy_with(query=base.query or None)), written.read()
        limits: dict[str, Any] = {"policy": model.policy, "deadline": deadline, "max_bytes": MAX_REPLY_BYTES}
        try:
            outcomes.append(request("POST", url, headers=headers, body=body, **limits))
        except CallFailed as error:
            outcomes.append(error)
        return httpx2.Response(200, json={})

    root = base.copy_with(path=base.path.rstrip("/").removesuffix("/chat/completions") + "/", query=None)
    transport = httpx2.Client(transport=httpx2.MockTransport(forward), trust_env=False)
    with openai.OpenAI(base_url=root, api_key="unused", max_retries=0, http_client=transport) as sdk:
        try:
            sdk.chat.completions.create(model=model.name, **fields)
        except UnicodeEncodeError:
            raise ModelError("The prompt holds half of a Unicode character, which cannot be sent.") from None
    if isinstance(outcomes[0], CallFailed):
        raise outcomes[0]
    return outcomes[0]


def _text(body: dict[str, Any], model: Model) -> str:
    choice = as_object(next(iter(as_list(body.get("choices"))), None))
    if not isinstance(message := choice.get("message"), dict):
        if body.get("error"):
            raise ModelError(f"The model's server reported an error: {complaint(json.dumps(body), [model.api_key])}")
        raise ModelUnavailable("The reply is not a chat completion. Check the base URL, which usually ends in /v1.")
    if message.get("refusal") or choice.get("finish_reason") == "content_filter":
        why = complaint(str(message.get("refusal") or "its content filter stopped it."), [model.api_key])
        raise ModelError(f"The model refused to answer: {why}")
    if choice.get("finish_reason") == "length":
        raise ModelError("The model's answer was cut off at its token limit.")
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part for block in content if isinstance(part := dig(block, "text"), str))
    if not isinstance(content, str) or not (text := _THINKING.sub("", content).strip()):
        raise ModelError("The model's answer was empty.")
    return text


def _value(text: str, schema: Mapping[str, Any], model: Model) -> Any:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    # Without response_format, models wrap JSON in a code fence or a sentence.
    spellings = (text, *(text[text.find(start) : text.rfind(end) + 1] for start, end in (("{", "}"), ("[", "]"))))
    values = [value for spelling in spellings if (value := parse_value(spelling)) != spelling]
    if not values:
        raise ModelError("The model's answer is not JSON.")
    if error := best_match(Draft202012Validator(schema).iter_errors(values[0])):
        problem = complaint(error.message, [model.api_key])
        raise ModelError(f"The model's answer does not have the shape asked for, at {error.json_path}: {problem}.")
    return values[0]
