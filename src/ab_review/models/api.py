"""Hosted models and local servers, through litellm."""

import gc
import os
import re
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

from ab_review.models import catalog
from ab_review.models.backend import Completion, Fault, Message, Request, Seat
from ab_review.models.faults import classify

# Without these, importing litellm loads the repository's .env and fetches files from GitHub.
_OFFLINE = {
    "LITELLM_MODE": "PRODUCTION",
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOG": "CRITICAL",
}
_MOST_OUTPUT = 32_000  # litellm would otherwise reserve Anthropic's maximum against the rate limit
_REPLAYED = ("role", "content", "tool_calls", "thinking_blocks", "reasoning_items", "reasoning_content")
_FEATURE_OPTIONS = {
    "tools": "tools",
    "response_format": "response_format",
    "effort": "reasoning_effort",
    "web": "web_search_options",
}
_importing = threading.Lock()


def load() -> Any:
    """Import litellm, which takes seconds, with its side effects off."""
    with _importing:
        os.environ.update(_OFFLINE)
        warnings.filterwarnings("ignore", module="pydantic|litellm")
        import litellm

        if not litellm.suppress_debug_info:
            litellm.suppress_debug_info = litellm.disable_hf_tokenizer_download = True
            litellm.telemetry = False
            gc.freeze()  # every later collection would walk its 3,000 modules
        return litellm


class Api:
    def complete(self, request: Request, **extra: Any) -> Completion:
        litellm = load()
        options = _options(request) | extra
        try:
            response = litellm.completion(**options)
            choice = response.choices[0]
        except Exception as error:  # litellm lets bare exceptions through
            raise _fault(error, options) from error
        dumped = choice.message.model_dump(exclude_none=True)
        message = {key: dumped[key] for key in _REPLAYED if dumped.get(key)} | {"role": "assistant"}
        refusal = dumped.get("refusal") or (dumped.get("provider_specific_fields") or {}).get("refusal")
        usage = getattr(response, "usage", None)
        tokens = (getattr(usage, "prompt_tokens", 0) or 0, getattr(usage, "completion_tokens", 0) or 0)
        # litellm's own figure knows cached tokens and a proxy's prices, but it gives 0 for a price it lacks.
        cost = response._hidden_params.get("response_cost") or catalog.cost(request.model, *tokens)
        if refusal or choice.finish_reason in ("content_filter", "refusal"):
            return Completion(message, "refusal", *tokens, cost)
        return Completion(message, "length" if choice.finish_reason == "length" else "stop", *tokens, cost)

    def close(self) -> None:
        """There is no child to end."""


def _options(request: Request) -> dict[str, Any]:
    # `ollama/` pastes tools into the prompt, so the chat route is always used.
    model, provider = re.sub(r"^ollama/", "ollama_chat/", request.model), catalog.provider_of(request.model)
    known = catalog.facts(request.model)
    options: dict[str, Any] = {"model": model, "messages": request.messages, "max_retries": 0, "drop_params": True}
    options |= {"timeout": request.timeout or 86_400} | _tools_and_format(request, provider)
    if request.api_base:
        options["api_base"] = request.api_base
    if provider == "openai" and not os.environ.get("OPENAI_API_KEY") and catalog.base_url(model, request.api_base):
        options["api_key"] = "none"  # a local server needs no key, but the client insists on one
    if request.effort and "effort" not in request.without:
        options["reasoning_effort"] = request.effort
        if provider == "openai" and not known:
            options["allowed_openai_params"] = ["reasoning_effort"]
    if request.web and "web" not in request.without:
        if not known.get("supports_web_search") and provider != "perplexity":
            raise Fault("rejected", "it has no web search", feature="web")  # litellm would drop it in silence
        options["web_search_options"] = {}
        if provider == "openai" and "search" not in model and "/responses/" not in model:
            options["model"] = f"openai/responses/{model.removeprefix('openai/')}"  # the chat route cannot search
            options["allowed_openai_params"] = ["web_search_options"]
    if provider in ("openai", "azure") and (known or not catalog.base_url(model, request.api_base)):
        options["store"] = False  # or OpenAI keeps the code for 30 days. Compatible servers may not know the field.
    if provider == "anthropic":
        options["max_tokens"] = min(known.get("max_output_tokens", _MOST_OUTPUT), _MOST_OUTPUT)
        options["messages"] = _with_cache_marks(request)
    if provider == "ollama_chat":
        # By default Ollama drops what does not fit and says nothing.
        options["num_ctx"] = catalog.window(Seat("", model))
        options["extra_body"] = {"truncate": False, "shift": False}
    return options


def _tools_and_format(request: Request, provider: str) -> dict[str, Any]:
    apart = (
        "together" in request.without
        or provider == "ollama_chat"  # its grammar blocks tool calls
        or re.search(r"^(?:gemini|vertex_ai)/gemini-[12]\b", request.model) is not None
        # Here litellm would force a tool of its own, and ours could never be called.
        or (provider == "anthropic" and not catalog.facts(request.model).get("supports_native_structured_output"))
    )
    must_keep_tools = provider == "anthropic" and any(message["role"] == "tool" for message in request.messages)
    options: dict[str, Any] = {}
    if request.tools and "tools" not in request.without and (must_keep_tools or not (apart and request.final)):
        options["tools"] = request.tools
        if request.final:
            options["tool_choice"] = "none"
    if "response_format" not in request.without and not (apart and options):
        schema = {"name": "reply", "strict": True, "schema": request.schema}
        options["response_format"] = {"type": "json_schema", "json_schema": schema}
    return options


def _with_cache_marks(request: Request) -> list[Message]:
    """Anthropic caches a prefix only where it is marked. The others find it by themselves."""
    system, first, *rest = request.messages
    if not request.shared:
        return request.messages
    shared = {"type": "text", "text": first["content"][: request.shared], "cache_control": {"type": "ephemeral"}}
    return [system, first | {"content": [shared, {"type": "text", "text": first["content"][request.shared :]}]}, *rest]


def _fault(error: Exception, options: dict[str, Any]) -> Fault:
    status, name = getattr(error, "status_code", None) or 0, type(error).__name__
    detail = re.sub(r"litellm\.\w+: ?|\w+(?:Exception|Error)\w* ?(?:- |: )", "", str(error).partition("\nTraceback")[0])
    detail = " ".join(detail.split())
    if "Timeout" in name and status in (0, 408):
        return Fault("timeout", detail)
    if name == "ContextWindowExceededError":
        return Fault("overflow", detail)
    if (code := _provider_code(error)) not in detail:
        detail = f"{detail} ({code})"
    sent = [feature for feature, option in _FEATURE_OPTIONS.items() if option in options]
    return classify(status, detail or name, sent, _retry_after(error))


def _provider_code(error: BaseException | None) -> str:
    """Such as `insufficient_quota`. litellm may put the status in its place, but the first error still has it."""
    while error:
        if isinstance(code := getattr(error, "code", None), str) and not code.isdigit():
            return code
        error = error.__context__
    return ""


def _retry_after(error: Exception) -> float | None:
    from email.utils import parsedate_to_datetime

    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = {name.lower(): value for name, value in dict(headers or {}).items()}.get("retry-after", "")
    if re.fullmatch(r"\d+(?:\.\d*)?", value):
        return float(value)
    with suppress(ValueError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None
