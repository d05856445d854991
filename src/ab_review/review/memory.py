"""A branch's earlier blockers. While the quoted code is there they go back to the judge, so luck cannot clear them."""

from collections.abc import Iterable, Sequence

from ab_review.briefing.parts import Part
from ab_review.evidence import gate
from ab_review.evidence.check import SLIGHT, VERIFIED, Checker, Item
from ab_review.evidence.locate import dense
from ab_review.git.capture import Change
from ab_review.git.change import FileChange
from ab_review.store import Cache, content_key

_MOST_KEPT = 100
_CLAIM = ("file", "line", "snippet", "version", "argument", "strength", "severity", "fix", "absent")


class Memory:
    """An entry has the `claim`, its `report`, and once it no longer blocks, `gone` or the blob it was `cleared_at`."""

    def __init__(self, cache: Cache | None, change: Change, checker: Checker) -> None:
        self._cache = cache if change.comparison.branch else None
        self._key, self._change = content_key("blockers", change.comparison.branch), change
        self._entries: list[Item] = []
        self._live: list[tuple[Item, Item]] = []
        self.gone: list[Item] = []
        for entry in (self._cache.get(self._key) if self._cache else None) or []:
            item = checker.check(entry["claim"])
            if not _still_there(entry, item) and not entry["gone"] and "cleared_at" not in entry:
                item = _moved(entry["claim"], change, checker) or item
            # A cleared one is sent again only while its file is unchanged, which keeps the judge's answer cached.
            if "cleared_at" in entry and entry["cleared_at"] != self._blob(item["file"]):
                continue
            there = _still_there(entry, item)
            if there:
                entry["claim"]["file"], entry["fingerprint"] = item["file"], item["fingerprint"]
                self._live.append((entry, item | {"carried_from": entry["report"]}))
            elif not entry["gone"] and "cleared_at" not in entry and not self._committed(entry, item):
                self.gone.append(entry["claim"] | {key: entry[key] for key in ("fingerprint", "report")})
            entry["gone"] = not there
            self._entries.append(entry)

    def carried(self, part: Part, raised: Sequence[Item]) -> list[Item]:
        """The earlier blockers in this part that Con has not raised again."""
        return [
            item
            for _, item in self._live
            if self._belongs(item, part) and not any(_raises_again(other, item) for other in raised)
        ]

    def record(self, report: gate.Report, judged: Iterable[Part]) -> None:
        if not self._cache:
            return
        parts, levels = list(judged), ("critical", *report["gate"]["fail_on"])
        upheld = [each for each in gate.findings_of(report) if gate.reaches(each.severity, levels)]
        upheld_ids = {name for each in upheld for name in (each.item["id"], *each.same_as)}
        carried = {item["fingerprint"]: item for item in gate.evidence_of(report, "con") if "carried_from" in item}
        for entry, item in self._live:
            if item["fingerprint"] in carried and any(self._belongs(item, part) for part in parts):
                entry.pop("cleared_at", None)
                if carried[item["fingerprint"]]["id"] not in upheld_ids:
                    entry["cleared_at"] = self._blob(item["file"])
            elif any(self._belongs(item, part) for part in parts):
                self._entries.remove(entry)  # Con raised it again, so the new ruling stands for it
        known = {entry["fingerprint"] for entry in self._entries}
        self._entries += [self._entry(each, report) for each in upheld if each.item["fingerprint"] not in known]
        if self._entries:
            self._cache.put(self._key, self._entries[-_MOST_KEPT:])
        else:
            self._cache.drop(self._key)

    def _entry(self, finding: gate.Finding, report: gate.Report) -> Item:
        item = finding.item
        claim = {key: item[key] for key in _CLAIM if key in item} | {
            "line": item["found_line"],
            "severity": finding.severity,
        }
        facts = {
            "fingerprint": item["fingerprint"],
            "report": report["id"],
            "old_tree": self._change.comparison.old_tree,
        }
        return facts | {"claim": claim, "gone": False}

    def _belongs(self, item: Item, part: Part) -> bool:
        """Where a file is split over parts, an item goes with the changed line nearest to it."""

        def distance(files: Iterable[FileChange]) -> int | None:
            hunks = [hunk for file in files if file.path == item["file"] for hunk in file.hunks]
            lines = (n for hunk in hunks for mark, n in hunk.numbered() if (mark == "-") == (item["version"] == "old"))
            return min((abs(number - item["found_line"]) for number in lines), default=None)

        return any(file.path == item["file"] for file in part) and distance(part) == distance(self._change.files)

    def _committed(self, entry: Item, item: Item) -> bool:
        """A removed line also stops verifying when its removal is committed, which mends nothing."""
        moved_on = entry["old_tree"] != self._change.comparison.old_tree
        return bool(moved_on and entry["claim"]["version"] == "old" and item["status"] != VERIFIED)

    def _blob(self, path: str) -> str:
        entry = self._change.snapshot.entry(path, "new")
        return entry.oid if entry else ""


def _still_there(entry: Item, item: Item) -> bool:
    return bool(item["status"] == VERIFIED and item["version"] == entry["claim"]["version"])


def _moved(claim: Item, change: Change, checker: Checker) -> Item | None:
    """The claim in another file, if the change adds the quoted code there."""
    if claim["version"] == "old" or len(dense(claim["snippet"])) < SLIGHT:
        return None
    for file in change.reviewable:
        added = {number for hunk in file.hunks for mark, number in hunk.numbered() if mark == "+"}
        item = checker.check(claim | {"file": file.path}) if added else None
        if not item or (item["status"], item["version"]) != (VERIFIED, "new"):
            continue
        if added.intersection(range(item["found_line"], item["end_line"] + 1)):
            return item
    return None


def _raises_again(new: Item, earlier: Item) -> bool:
    if new["status"] != VERIFIED or (new["file"], new["version"]) != (earlier["file"], earlier["version"]):
        return False
    overlaps = new["found_line"] <= earlier["end_line"] and earlier["found_line"] <= new["end_line"]
    same_claim = new["argument"] == earlier["argument"]
    return bool(overlaps and (same_claim or gate.reaches(new.get("severity"), [earlier["severity"]])))
