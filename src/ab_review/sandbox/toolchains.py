"""The programs outside the repository that a run needs. Only their own folders are shown, never the home folder."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ab_review.errors import ReviewError
from ab_review.files import user_path

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# A program, and what shows that the folder above its `bin` is its installation. With None it is one file.
_PROGRAMS = {
    "node": "include/node",
    "go": "pkg/tool",
    "python3": "lib/python3*/os.py",
    "ruby": "lib/ruby",
    "java": "release",
    "rustc": "lib/rustlib",
    **dict.fromkeys(("cargo", "uv", "bun", "deno", "pnpm")),
}
_PASSED_ON = ("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN")


class Toolchains:
    """Found from the user's environment and from files alone: no program is started outside the sandbox."""

    def __init__(self, root: Path, environments: Sequence[Path], sandbox_paths: Sequence[str]) -> None:
        """`environments` are the virtualenvs in the working tree."""
        self._root, self._home = root, Path.home().resolve()
        self.readable: dict[Path, Path] = {}  # from each name to the real one
        self.path: list[Path] = []
        self.variables = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        self.site_packages: list[Path] = []
        self.in_project: list[str] = []  # the environments and `sandbox_paths` that lie in the working tree
        self._add_python(environments)
        for typed in sandbox_paths:
            self._add_named(typed)
        for program, mark in _PROGRAMS.items():
            self._add_program(program, mark)
        self._add_rust()
        self._add_go()
        self.path += map(Path, _SYSTEM_PATH)

    def _show(self, path: Path) -> bool:
        """Under its real name too, if it has another."""
        path = Path(os.path.normpath(path))
        real = Path(os.path.realpath(path))
        if not os.access(real, os.R_OK) or self._is_too_wide(real) or real.is_relative_to(self._root):
            return False
        self.readable[real] = real
        if not path.is_relative_to(self._root):
            self.readable[path] = real
        return True

    def _is_too_wide(self, real: Path) -> bool:
        return (self._home / ".local").is_relative_to(real) or real in (self._root, Path("/tmp"))

    def _add_named(self, typed: str) -> None:
        path = Path(os.path.normpath(self._root / user_path(typed)))
        if not path.exists():
            raise ReviewError(f"`sandbox-paths` names {typed}, which does not exist.", "Correct it or take it out.")
        if self._root in path.parents:
            self.in_project.append(path.relative_to(self._root).as_posix())
        elif not self._show(path):
            cause = f"`sandbox-paths` names {typed}, which is unreadable or would show a run your own files."
            raise ReviewError(cause, "Name the toolchain's own folder.")
        on_path = [Path(each) for each in os.get_exec_path() if Path(each).is_relative_to(path)]
        self.path += on_path or [each for each in [path / "bin"] if each.is_dir()]

    def _add_python(self, environments: Sequence[Path]) -> None:
        """The project's `.venv` comes first, then an active environment, then the project's others."""
        active = [_variable(name) for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")]
        ordered = [each for each in environments if each == self._root / ".venv"]
        ordered += [*filter(None, active), *environments, *filter(None, [_variable("CONDA_PREFIX")])]
        usable = [each for each in dict.fromkeys(ordered) if (each / "bin").is_dir()]
        if python := shutil.which("python3"):
            prefix = Path(python).parent.parent
            if prefix.is_absolute() and (prefix / "pyvenv.cfg").is_file():
                usable.append(prefix)
        for environment in usable:
            self._add_environment(environment)
        if usable:
            self.variables["VIRTUAL_ENV"] = self.variables["UV_PROJECT_ENVIRONMENT"] = str(usable[0])
            return
        user_base = _variable("PYTHONUSERBASE") or self._home / ".local"
        for folder in user_base.glob("lib/python3*/site-packages"):
            self._show(folder)
            self.site_packages.append(folder)
            self.variables["PYTHONUSERBASE"] = str(user_base)

    def _add_environment(self, environment: Path) -> None:
        self._show(environment)
        if self._root in environment.parents:
            self.in_project.append(environment.relative_to(self._root).as_posix())
        self.path.append(environment / "bin")
        python = environment / "bin/python"
        for _ in range(8):  # each link on the way to the base Python must be there
            if not python.is_symlink():
                break
            python = Path(os.path.normpath(python.parent / python.readlink()))
            if not python.is_relative_to(environment):
                self._add_installation(python, _PROGRAMS["python3"])
        if home := re.search(r"(?m)^home *= *(/.*?)\s*$", _text(environment / "pyvenv.cfg")):
            self._add_installation(Path(home[1], "python3"), _PROGRAMS["python3"])
        for folder in environment.glob("lib/python3*/site-packages"):
            self.site_packages.append(folder)
            for file in folder.glob("*.pth"):  # an environment may be layered on another
                for layer in re.findall(r"""(?m)(?:^|["'])(/[^"'\n]*/site-packages)\b""", _text(file)):
                    self._show(Path(layer))

    def _add_program(self, program: str, mark: str | None) -> None:
        found = shutil.which(program)
        if not found or not Path(found).is_absolute():
            return
        path = Path(found)
        if path.parent.name == "shims" and (path.parent.parent / "versions").is_dir():  # pyenv and its kin
            self._show(path.parent.parent)
        else:
            self._add_installation(path.resolve(), mark)
            self._add_installation(path, mark)
        if str(path.parent) not in _SYSTEM_PATH:
            self.path.append(path.parent)

    def _add_installation(self, program: Path, mark: str | None) -> None:
        prefix = program.parent.parent
        if str(program.parent) in _SYSTEM_PATH:
            return
        if mark and any(prefix.glob(mark)) and not self._show(prefix):
            self._show(prefix / "lib")
        self._show(program)

    def _add_rust(self) -> None:
        """Of cargo's home, not the top: the credentials are there."""
        cargo = _variable("CARGO_HOME") or self._home / ".cargo"
        rustup = _variable("RUSTUP_HOME") or self._home / ".rustup"
        if self._show(rustup):
            self.variables["RUSTUP_HOME"] = str(rustup)
        if self._show(cargo / "bin"):
            self.path.append(cargo / "bin")
        for name in ("registry", "git"):
            if self._show(cargo / name):
                self.variables["CARGO_HOME"] = str(cargo)

    def _add_go(self) -> None:
        first = Path(os.environ.get("GOPATH", "").split(os.pathsep)[0] or self._home / "go")
        modules = _variable("GOMODCACHE") or first / "pkg/mod"
        if modules.is_absolute() and self._show(modules):
            self.variables["GOMODCACHE"] = str(modules)
        for name in ("GOROOT", "JAVA_HOME"):
            folder = _variable(name)
            if folder and self._show(folder):
                self.variables[name] = str(folder)


def _variable(name: str) -> Path | None:
    path = Path(os.environ.get(name, ""))
    if path.is_absolute():
        return path
    return None


def _text(path: Path) -> str:
    with suppress(OSError):
        return os.fsdecode(path.read_bytes())
    return ""
