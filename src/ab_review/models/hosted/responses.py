"""Reading a raw response for what litellm loses: an error's own words, a wait, a refusal, a message's other fields."""

import json
import re
import time
from collections.abc import Collection
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from ab_review.models.backend import Fault, Feature, Message
from ab_review.models.faults import classify

_LONGEST_READ = 20_000  # characters of an error page
# Google's `retryDelay`, and the sentence that OpenAI, Groq and Azure write.
_WAIT_IN_BODY = re.compile(
    r'(?:retryDelay\\?": ?\\?"|(?:try again|retry) (?:in|after) )(?:(\d+)m(?!s))?(\d+(?:\.\d+)?) ?(ms|s)', re.IGNORECASE
)


def body_of(response: httpx.Response) -> Any:
    """None if it is not JSON."""
    with suppress(ValueError, RecursionError):
        return json.loads(response.text)
    return None


def fault_in(response: httpx.Response, used: Collection[Feature]) -> Fault | None:
    """An error is one whatever the status says."""
    error = _error_in(body_of(response))
    if response.is_success and not error:
        return None
    status = response.status_code
    if response.is_success:
        status = _status_within(error)
    detail = f"HTTP {response.status_code}: {_words(error) or text_of(response)}"
    return classify(status, detail, used, _wait(response))


def text_of(response: httpx.Response) -> str:
    text = response.text[:_LONGEST_READ]
    if text.lstrip().startswith("<"):
        text = re.sub(r"(?s)<(script|style)\b.*?</\1>|<[^<>]*>", " ", text)
    return " ".join(text.split()) or response.reason_phrase


def refusal_in(body: Any) -> str:
    """The category and the explanation, as each provider gives them."""
    match body:
        case {"stop_details": dict(details)}:
            return ": ".join(str(details[name]) for name in ("category", "explanation") if details.get(name))
        case {"promptFeedback": {"blockReason": str(category)}} | {"candidates": [{"finishReason": str(category)}, *_]}:
            return category
        case {"choices": [{"message": {"refusal": str(explanation)}}, *_]}:
            return explanation
        case {"output": [*_, {"content": [{"refusal": str(explanation)}, *_]}]}:
            return explanation
    return ""


def chat_message_in(body: Any) -> Message | None:
    """The message as a server of OpenAI's chat protocol wrote it."""
    match body:
        case {"choices": [{"message": dict(message)}, *_]}:
            return message
    return None


def _error_in(body: Any) -> Any:
    match body:
        case {"error": error} | [{"error": error}, *_] if error:
            return error
        case {"choices": [{"error": error}, *_]}:  # OpenRouter, when the provider fails part-way
            return error
        case {"object": "error"}:  # vLLM
            return body
    return None


def _status_within(error: Any) -> int:
    match error:
        case {"code": int() | str() as code} if re.fullmatch(r"[45]\d\d", str(code)):
            return int(code)
    if re.search(r"overloaded|rate.?limit|server_error", str(error), re.IGNORECASE):
        return 503
    return 400


def _words(error: Any) -> str:
    match error:
        case str():
            return " ".join(error.split())
        case {"message": str(message)}:
            words = [message]
            code = error.get("code") or error.get("type")
            if isinstance(code, str) and not code.isdigit() and code not in message:
                words.append(f"({code})")
            if isinstance(metadata := error.get("metadata"), dict):
                words.append(str(metadata.get("raw") or ""))  # where OpenRouter puts the provider's own error
            return " ".join(" ".join(words).split())
    return ""


def _wait(response: httpx.Response) -> float | None:
    """The seconds that the server asks for."""
    for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(?:\.\d*)?", value := response.headers.get(header, "")):
            return float(value) * unit
    with suppress(ValueError):
        return max(parsedate_to_datetime(response.headers.get("retry-after", "")).timestamp() - time.time(), 0)
    if found := _WAIT_IN_BODY.search(response.text[:_LONGEST_READ]):
        minutes, number, name = found.groups()
        if name.lower() == "ms":
            return float(number) / 1000
        return 60 * int(minutes or 0) + float(number)
    return None
