"""Putting the working tree's dependencies into a snapshot, to be read and not changed."""

import os
from pathlib import Path

INSTALLED = ".installed"
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")


class Borrower:
    """With `mounts` it leaves places for the sandbox to mount on. Without, it makes links."""

    def __init__(self, root: Path, project: Path, mounts: bool) -> None:
        self._root, self._project, self._mounts = root, project, mounts
        self.readable: dict[Path, Path] = {}

    def borrow(self, name: str) -> None:
        self._attach(name, (self._root / name).resolve())

    def borrow_node_modules(self, name: str) -> None:
        """Tools write in node_modules, so it is a folder of the run's own, with a link to each installed package."""
        real = (self._root / name).resolve()
        self._attach(f"{name}/{INSTALLED}", real)
        self._link_packages(real, self._project / name, INSTALLED)

    def _attach(self, name: str, real: Path) -> None:
        place = self._project / name
        place.parent.mkdir(parents=True, exist_ok=True)
        self.readable[self._root / name] = real
        if not self._mounts:
            place.symlink_to(real)
        elif real.is_dir():
            place.mkdir()
        else:
            place.touch()

    def _link_packages(self, real: Path, own: Path, installed: str) -> None:
        for entry in os.scandir(real):
            place = own / entry.name
            if entry.name in (*_CACHES, INSTALLED):
                continue
            if entry.is_symlink():  # a workspace's link now leads into the snapshot
                place.symlink_to(self._within_snapshot(Path(entry.path).readlink(), own))
            elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
                place.mkdir()
                self._link_packages(Path(entry.path), place, f"../{installed}/{entry.name}")
            else:
                place.symlink_to(f"{installed}/{entry.name}")

    def _within_snapshot(self, target: Path, folder: Path) -> str:
        if target.is_relative_to(self._root):
            return os.path.relpath(self._project / target.relative_to(self._root), folder)
        return str(target)
