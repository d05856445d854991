"""The one way to talk to a model: mask, look in the cache, run the tools, read the reply, check it, repair it."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ab_review import schema
from ab_review.errors import Incomplete, ReviewError
from ab_review.evidence import gate, repair
from ab_review.evidence.check import Checker, Item
from ab_review.models import catalog
from ab_review.models.backend import Completion, Message, Request, Seat
from ab_review.models.prompt import fence, own_lines, path_label
from ab_review.models.replies import Unusable, extract
from ab_review.models.session import Session
from ab_review.models.tools import Tool, use
from ab_review.store import content_key

Data = dict[str, Any]

TOOL_TURNS = 6
_CALLS_A_TURN = 10
_JSON_STRING = re.compile(r'("(?:[^"\\]|\\.)*+")', re.DOTALL)


@dataclass(frozen=True)
class Question:
    """`system` and `shared` come first and should be the same for every seat, so that providers' caches hit."""

    system: str
    shared: str
    task: str
    schema: schema.Schema
    tools: Sequence[Tool] = ()
    checker: Checker | None = None
    quotes: str = "evidence"  # the reply's list of items for `checker`
    objections: Callable[[Data], list[str]] = lambda _: []  # what makes a valid reply unusable all the same
    files: Callable[[], Mapping[str, str]] = dict  # these three are explained at `Request`
    quotable: Callable[[], Mapping[str, Sequence[str]]] = dict
    ids: Sequence[str] = ()
    web: bool = False

    @property
    def characters(self) -> int:
        return len(self.system) + len(self.shared) + len(self.task)


@dataclass(frozen=True)
class Answer:
    data: Data  # valid against the schema, with each quote checked
    error: Incomplete | None = None  # why the repair of its failed quotes did not take place


def ask(session: Session, seat: Seat, question: Question) -> Answer:
    """Raises `Incomplete` when there is no usable answer, and `NoModel` when there never will be."""
    talk = _Talk(session, seat, question)
    try:
        answer = talk.answer()
    except ReviewError:
        session.progress.doing(seat, "failed")
        raise
    finally:
        session.tally.count_cached(talk.recalled)
    talk.keep(answer)
    if talk.paid:
        session.progress.doing(seat, "done")
    return answer


def recall(session: Session, seat: Seat, question: Question) -> Data | None:
    """What `ask` would answer, if the cache holds every turn of it. Nothing is sent or stored."""
    try:
        answer = _Talk(session, seat, question, may_pay=False).answer()
    except Incomplete:
        return None
    return None if answer.error else answer.data


@dataclass
class _Talk:
    """One conversation. `key` names the turn to come by all that has counted so far, tool results included."""

    session: Session
    seat: Seat
    question: Question
    may_pay: bool = True
    paid: bool = False
    recalled: int = 0
    tool_turns: int = 0
    turns: dict[str, Message] = field(default_factory=dict)

    def __post_init__(self) -> None:
        question, settings, mask = self.question, self.session.settings, self.session.mask
        shared, kind = mask(question.shared), self.seat.kind
        self.repairs = settings.repairs
        self.messages: list[Message] = [
            {"role": "system", "content": mask(question.system)},
            {"role": "user", "content": f"{shared}\n\n{mask(question.task)}"},
        ]
        self.request = Request(
            self.seat.model,
            self.messages,
            schema.strict(question.schema),
            [tool.declaration() for tool in question.tools] if kind == "api" else [],
            shared=len(shared),
            effort=settings.effort,
            api_base=settings.api_base,
            web=question.web,
            files={path: mask(text) for path, text in question.files().items()} if kind == "cli" else {},
            quotable=question.quotable() if kind == "local" else {},
            ids=question.ids,
        )
        self.key = content_key(vars(self.request), catalog.base_url(self.seat.model, settings.api_base))

    def answer(self) -> Answer:
        data, error = self._usable_reply(), None
        while complaint := self._failed_quotes(data):
            # The complaint does not depend on the policy, so a repair that was paid for serves under any policy.
            self._say(complaint, counts=True)
            if not self.repairs or not (any(map(self._matters, self._items(data))) or self._cached()):
                break
            self.repairs -= 1
            try:
                again = self._usable_reply("repairing its quotes")
            except Incomplete as failure:
                error = failure
                break
            data = again | {self.question.quotes: repair.merge(self._items(data), self._items(again))}
        return Answer(data, error)

    def keep(self, answer: Answer) -> None:
        if cache := self.session.cache:
            sound = not answer.error and not any(map(gate.strong_unverified, self._items(answer.data)))
            for key, message in self.turns.items():
                cache.put(key, message) if sound else cache.drop(key)

    def _cached(self) -> Message | None:
        cache = None if self.session.settings.no_cache else self.session.cache
        return cache.get(self.key) if cache else None

    def _usable_reply(self, activity: str = "thinking") -> Data:
        retrying = False
        while True:
            final = retrying or self.tool_turns >= TOOL_TURNS
            stored = None if retrying else self._cached()
            reply = Completion(stored) if stored else self._call(final, activity)
            self.recalled += stored is not None
            try:
                data = self._read(reply, validate=not stored)
            except Unusable as problem:
                if reply.message.get("tool_calls") and reply.finish == "stop" and self.tool_turns < TOOL_TURNS:
                    self._accept(reply.message)
                    self._run_tools(reply.message["tool_calls"])
                    continue
                if not self.repairs or reply.finish == "refusal":
                    cause = f"{self.seat.role}'s reply ({self.seat.model}) could not be used: {problem}."
                    raise Incomplete(cause, "Run again, or choose a more capable model.") from None
                # The key stays, so the good reply is kept in the place of the bad one.
                self.repairs, retrying, activity = self.repairs - 1, True, "repairing its reply"
                self.messages.append(
                    {"role": "assistant", "content": (reply.message.get("content") or "(none)")[:20_000]}
                )
                self._say(f"That reply could not be used: {problem}. Send the whole JSON object, and nothing else.")
            else:
                self._accept({"role": "assistant", "content": reply.message["content"]})
                return data

    def _call(self, final: bool, activity: str) -> Completion:
        if not self.may_pay:
            raise Incomplete("The answer is not in the cache.")
        self.paid = True
        reply = self.session.call(self.seat, replace(self.request, messages=list(self.messages), final=final), activity)
        return replace(reply, message=_masked(reply.message, self.session.mask))

    def _read(self, reply: Completion, validate: bool) -> Data:
        question = self.question
        if reply.finish != "stop":
            raise Unusable("the model refused" if reply.finish == "refusal" else "it was cut off for being too long")
        if reply.message.get("tool_calls") and not reply.message.get("content"):
            raise Unusable("it calls a tool, and no more tool calls are allowed")
        found = extract(reply.message.get("content") or "", question.schema["required"])
        data: Data = schema.tidy(found, question.schema)
        problems = (schema.problems(data, question.schema) if validate else []) or question.objections(data)
        if problems:
            raise Unusable("; ".join(problems[:5]))
        data = {key: value for key, value in data.items() if key in question.schema["properties"]}
        if question.checker:
            known = question.schema["properties"][question.quotes]["items"]["properties"]
            claims = ({key: item[key] for key in known if key in item} for item in data.get(question.quotes, []))
            data[question.quotes] = [question.checker.check(claim) for claim in claims]
        return data

    def _accept(self, message: Message) -> None:
        self.turns[self.key] = message
        self.messages.append(message)
        self.key = content_key(self.key, message)

    def _say(self, text: str, counts: bool = False) -> None:
        self.messages.append({"role": "user", "content": self.session.mask(text)})
        if counts:
            self.key = content_key(self.key, text)

    def _run_tools(self, calls: list[Message]) -> None:
        self.tool_turns += 1
        for index, call in enumerate(calls):
            name, arguments = call["function"].get("name", ""), call["function"].get("arguments", "")
            if self.paid:
                self.session.progress.doing(self.seat, f"{name} {arguments[:80]}")
            allowed = index < _CALLS_A_TURN
            result = use(self.question.tools, name, arguments) if allowed else "Error: too many calls at once."
            content = fence("result", self.session.mask(result))
            if self.tool_turns == TOOL_TURNS and index == len(calls) - 1:
                content += "\nThat was your last tool call. Now answer."
            self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": content})
            self.key = content_key(self.key, content)

    def _items(self, data: Data) -> list[Item]:
        return data[self.question.quotes] if self.question.checker else []

    def _matters(self, item: Item) -> bool:
        at_gate = gate.failed(item) and gate.reaches(item.get("severity"), self.session.settings.fail_on)
        return at_gate or gate.strong_unverified(item)

    def _failed_quotes(self, data: Data) -> str:
        notes = []
        for number, item in enumerate(self._items(data), 1):
            if gate.failed(item):
                notes.append(f"Item {number} ({path_label(item['file'])}) is {item['status']}: {item['reason']}.")
                notes.append(f"You quoted:\n{fence('quote', item['snippet'][:2000])}")
                if item.get("nearest"):
                    notes.append(f"The nearest real lines:\n{fence('code', own_lines(item['nearest']))}")
        advice = (
            "Send your whole reply again. Correct each of these with code that is really there and that shows what "
            "you claim, keeping its `argument`, or leave it out. Lowering its strength changes nothing."
        )
        return "\n".join(["Some of your evidence did not pass the check.", *notes, advice]) if notes else ""


def _masked(message: Message, mask: Callable[[str], str]) -> Message:
    """An agent CLI can read beyond its folder, so even a reply may hold a secret."""
    masked = {key: _mask_json(message[key], mask) for key in ("content", "reasoning_content") if message.get(key)}
    calls = [
        call | {"function": call["function"] | {"arguments": _mask_json(call["function"].get("arguments", ""), mask)}}
        for call in message.get("tool_calls", ())
    ]
    return message | masked | ({"tool_calls": calls} if calls else {})


def _mask_json(text: str, mask: Callable[[str], str]) -> str:
    """Each string is masked as the text that it stands for, so that no mask breaks an escape or a closing quote."""

    def literal(piece: str) -> str:
        try:
            plain = json.loads(piece, strict=False)
        except ValueError:
            return f'"{mask(piece[1:-1])}"'
        return piece if (hidden := mask(plain)) == plain else json.dumps(hidden)

    pieces = _JSON_STRING.split(text)
    return "".join(literal(piece) if number % 2 else mask(piece) for number, piece in enumerate(pieces))
