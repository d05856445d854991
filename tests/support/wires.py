"""The scripted model of `support.model` behind the other providers' protocols, told apart by the path."""

import json
import re

from support.model import Http, Model, _Handler


class Wires(Model):
    def __init__(self):
        super().__init__()
        self.root = self.url.removesuffix("/v1")
        self.ollama_models = []
        self.RequestHandlerClass = _WithTags

    def answer(self, call):
        path = call.path.partition("?")[0]
        if path.endswith("/api/show"):
            return Http(200, {"capabilities": ["completion", "tools"], "template": "tools", "model_info": {}})
        if gemini := re.search(r"models/(.+):(?:streamG|g)enerateContent", path):
            call.body["model"] = gemini[1]
        answer = super().answer(call)
        translate = _gemini if gemini else _TRANSLATIONS.get(path.rpartition("/")[2])
        if not translate or not isinstance(answer.body, dict) or "choices" not in answer.body:
            return answer
        [choice] = answer.body["choices"]
        tools = [
            (each["id"], each["function"]["name"], json.loads(each["function"]["arguments"]))
            for each in choice["message"].get("tool_calls", [])
        ]
        return translate(call, choice["message"]["content"], tools, choice["finish_reason"])


def streamed(events):
    """Server-sent events."""
    text = ""
    for event in events:
        if "type" in event:
            text += f"event: {event['type']}\n"
        text += f"data: {json.dumps(event)}\n\n"
    return Http(200, text.encode(), {"Content-Type": "text/event-stream"})


def error(status, message, **more):
    return Http(status, {"error": {"message": message, **more}}, {"Retry-After": "0"})


class _WithTags(_Handler):
    def do_GET(self):
        self.send_response(200 if self.path == "/api/tags" else 404)
        self.end_headers()
        self.wfile.write(json.dumps({"models": self.server.ollama_models}).encode())


def _responses(call, text, tools, finish):
    output = [
        {"type": "function_call", "id": f"fc_{key}", "call_id": key, "name": name, "arguments": json.dumps(arguments)}
        for key, name, arguments in tools
    ]
    if not tools:
        said = {"type": "output_text", "text": text, "annotations": []}
        content = [{"type": "refusal", "refusal": "no"} if finish == "content_filter" else said]
        output = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": content}]
    body = {"id": "r", "object": "response", "created_at": 0, "model": call.seat, "status": "completed"}
    if finish == "length":
        body |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    reasoning = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "c2lnbmVk"}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    body |= {"output": [reasoning, *output], "usage": usage}
    if call.body.get("stream"):
        items = [{"type": "response.output_item.done", "item": each} for each in output]
        return streamed([*items, {"type": "response.completed", "response": body}])
    return Http(200, body)


def _anthropic(call, text, tools, finish):
    blocks = [{"type": "tool_use", "id": key, "name": name, "input": arguments} for key, name, arguments in tools]
    stop = {"tool_calls": "tool_use", "length": "max_tokens", "content_filter": "refusal"}.get(finish, "end_turn")
    body = {"id": "m", "type": "message", "role": "assistant", "model": call.seat, "stop_reason": stop}
    body |= {"content": blocks or [{"type": "text", "text": text}], "usage": {"input_tokens": 100, "output_tokens": 10}}
    if call.body.get("stream"):
        return streamed(_events(body))
    thought = {"type": "thinking", "thinking": "hm", "signature": "c2lnbmVk"}
    return Http(200, body | {"content": [thought] * ("thinking" in call.body) + body["content"]})


def _events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _gemini(call, text, tools, finish):
    parts = [{"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2lnbmVk"} for _, name, args in tools]
    stop = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}.get(finish, "STOP")
    candidate = {"content": {"role": "model", "parts": parts or [{"text": text}]}, "finishReason": stop}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    body = {"candidates": [candidate], "usageMetadata": usage}
    return streamed([body]) if "alt=sse" in call.path else Http(200, body)


def _ollama(call, text, tools, finish):
    message = {"role": "assistant", "content": text or ""}
    if tools:
        message["tool_calls"] = [{"function": {"name": name, "arguments": arguments}} for _, name, arguments in tools]
    body = {"model": call.seat, "message": message, "done": True, "prompt_eval_count": 100, "eval_count": 10}
    return Http(200, body | {"done_reason": "length" if finish == "length" else "stop"})


_TRANSLATIONS = {"responses": _responses, "messages": _anthropic, "chat": _ollama}
