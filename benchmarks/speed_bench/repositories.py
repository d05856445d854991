"""The repositories that are reviewed. Each is built once."""

import shutil
import subprocess
import sys

CLICK_COMMIT = "665736b"


def click(scratch, clone, env):
    """`feat` is the commit and `main` its parent. The diff lies beside the folder."""

    def build(git, folder):
        git("clone", "-q", "--no-checkout", "--no-hardlinks", clone, ".")
        git("checkout", "-q", "-B", "main", f"{CLICK_COMMIT}^")
        git("checkout", "-q", "-B", "feat", CLICK_COMMIT)
        git("remote", "remove", "origin")  # its main has the commit already, and `--branch main` would follow it
        git("diff", f"--output={folder.with_suffix('.diff')}", "main", "feat")

    return _once(scratch / f"click-{CLICK_COMMIT}", build, env)


def click_staged(scratch, click, env):
    """The same commit, staged on its parent."""

    def build(git, folder):
        git("clone", "-q", "--branch", "feat", click, ".")
        git("reset", "-q", "--soft", "HEAD^")

    return _once(scratch / "click-staged", build, env)


def generated(scratch, files, changed, functions, env):
    """`files` Python modules of 40 lines, and a staged change that adds 5-line functions to `changed` of them."""

    def build(git, folder):
        git("init", "-q", "-b", "main")
        picked = range(0, files, files // changed)
        with (folder / ".git" / "stream").open("w+b") as stream:
            stream.writelines(_commit("main", range(files), 8))
            stream.writelines(_commit("next", picked, 8 + functions, parent="main"))
            stream.seek(0)
            git("fast-import", "--quiet", stdin=stream)
        (folder / ".git" / "stream").unlink()
        git("checkout", "-q", "-f", "main")
        git("checkout", "-q", "next", "--", *map(_path, picked))

    return _once(scratch / f"generated-{files}-{changed}-{functions}", build, env)


def with_huge_files(scratch, env):
    """A small staged change, with a 200 MB file and a 5 MB line that both mention the function it adds."""

    def build(git, folder):
        git("init", "-q", "-b", "main")
        (folder / "module.py").write_text(_function(0, 0))
        for name, piece, megabytes in (("dump.sql", "step_0_0(1)\n", 200), ("data.js", "step_0_0(1);", 5)):
            with (folder / name).open("w") as file:
                file.writelines(piece * (1_000_000 // len(piece)) for _ in range(megabytes))
        git("add", ".")
        (folder / "dump.sql").unlink()  # only what is staged is read

    return _once(scratch / "huge-files", build, env)


def _once(folder, build, env):
    def git(*args, stdin=None):
        if subprocess.run(["git", *args], cwd=folder, env=env, stdin=stdin).returncode:
            sys.exit(f"git {args[0]} failed while building {folder}.")

    if not (folder / ".git" / "built").exists():
        print(f"Building {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        build(git, folder)
        (folder / ".git" / "built").touch()
    return folder


def _commit(branch, modules, functions, parent=None):
    yield f"commit refs/heads/{branch}\ncommitter Benchmark <benchmark@example.invalid> 0 +0000\ndata 0\n".encode()
    if parent:
        yield f"from refs/heads/{parent}\n".encode()
    for module in modules:
        text = "".join(_function(module, number) for number in range(functions))
        yield f"M 100644 inline {_path(module)}\ndata {len(text)}\n{text}\n".encode()


def _path(module):
    return f"services/area_{module // 2000}/package_{module // 20 % 100}/module_{module}.py"


def _function(module, number):
    """It calls one in the neighbouring module, so the search for context has definitions and callers to find."""
    return (
        f"def step_{module}_{number}(order, rate):\n"
        f"    subtotal = step_{module ^ 1}_{number % 8}(order, rate) * {number + 2}\n"
        f"    order.history.append(('step', {module}, subtotal))\n"
        "    return subtotal - order.discount\n\n"
    )
