"""Saves the changes to a run. A file that exists stays what it is: a config is changed in place, as by `ykui edit`."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from yksched.config.editing import carry_over
from yksched.config.loading import config_documents, config_in_text, reload_problems, unvalidated_config
from yksched.config.model import Config
from yksched.config.rewriting import rewrite
from yksched.errors import InputError, Problem
from yksched.files import read_file, replacing
from yksched.reading.document import MAX_YAML_BYTES
from yksched.rules.releases import Rules, nearest_release
from yksched.scenario.reading import is_scenario
from yksched.scenario.writing import scenario_to_yaml
from ykui.playback.changes import config_text, missing_from
from ykui.playback.setup import Changes, RunSetup

_CONFIG = "a queue config"
_SCENARIO = "a scenario with a change"
_FORK = "a fork of a cluster"
_NO_CHANGE = "This run has no change to save. Press t to try one, or x to flip to the one that you tried."


@frozen(kw_only=True)
class Save:
    """A file's new content, not yet written."""

    path: Path
    before: bytes
    after: bytes
    outcome: str  # What to tell the user afterwards.
    question: str = ""  # If there is one, the user must agree first.
    diff: Sequence[str] = ()
    left_out: tuple[str, ...] = ()  # In words: the changes that the file cannot hold.

    @property
    def remark(self) -> str:
        if not self.left_out:
            return ""
        listed = "\n".join(f"  {each}" for each in self.left_out)
        return f"Not saved, since {self.path.name} has no place for it (a new file has):\n{listed}"

    def write(self) -> None:
        """Raises InputError."""
        if _content_of(self.path) != self.before:
            raise InputError(Problem(str(self.path), "has changed meanwhile, so it was left alone; press w again"))
        if self.after != self.before:
            with replacing(self.path) as stream:
                stream.write(self.after)


def plan_save(setup: RunSetup, path: Path, saved_earlier: Config | None = None) -> Save:
    """`saved_earlier` is the changed config as it was when the user last saved it to this file.

    Raises ValueError if there is nothing to save or the name is unfit, and InputError if the file is.
    """
    if setup.changes is None and not setup.is_fork:
        raise ValueError(_NO_CHANGE)
    before = _content_of(path)
    if not before.strip():
        return _new_file(setup, path, before)
    if before.startswith((_first_line(_SCENARIO), _first_line(_FORK))):
        return _whole_scenario(setup, path, before)
    if is_scenario(config_documents(before, str(path))):
        question = f"{path} is a scenario. Replace it with this one? Its comments and layout will be lost."
        return _whole_scenario(setup, path, before, question)
    if setup.changes is None:
        raise ValueError(f"{path} exists, and is not a scenario. Choose another name for the fork.")
    try:
        return _in_place(setup.changes, path, before, setup.scenario.rules, saved_earlier)
    except InputError as error:
        advice = Problem(str(path), "was not changed; a new file can hold the change")
        raise InputError(*error.problems, advice) from None


def _new_file(setup: RunSetup, path: Path, before: bytes) -> Save:
    if path.suffix not in (".yaml", ".yml"):
        raise ValueError("The name of a new file must end in .jsonl, .jsonl.gz or .yaml.")
    if setup.changes is None or setup.changes.beyond_config:
        return _whole_scenario(setup, path, before)
    return _whole_file(_CONFIG, config_text(setup), path, before)


def _whole_scenario(setup: RunSetup, path: Path, before: bytes, question: str = "") -> Save:
    if setup.changes is None and setup.fork_text is not None:
        return _whole_file(_FORK, setup.fork_text, path, before, question)
    return _whole_file(_SCENARIO, scenario_to_yaml(setup.scenario), path, before, question)


def _whole_file(kind: str, text: str, path: Path, before: bytes, question: str = "") -> Save:
    after = _first_line(kind) + text.encode()
    return Save(path=path, before=before, after=after, outcome=f"Wrote {kind} to {path}.", question=question)


def _in_place(changes: Changes, path: Path, before: bytes, rules: Rules, saved_earlier: Config | None) -> Save:
    source = config_in_text(before, str(path))
    if installed := nearest_release(source.version or ""):
        rules = installed.rules
    in_file = config = unvalidated_config(source, rules)
    if saved_earlier:  # A value that the user has put back since then no longer differs from the original.
        config = carry_over(saved_earlier, changes.config, config)
    config = carry_over(changes.original, changes.config, config)
    if problems := reload_problems(config):
        raise InputError(*problems)

    content = rewrite(path, config, rules)
    missing = [f"The change to the {each}" for each in missing_from(changes.original, changes.config, in_file)]
    differs = content.after != content.before
    return Save(
        path=path,
        before=content.before,
        after=content.after,
        outcome=f"Changed the queue config in {path}." if differs else f"Nothing was changed in {path}.",
        question=f"Make this change in {path}?" if differs else "",
        diff=content.diff(str(path))[2:],  # Without the two lines that name the file.
        left_out=(*changes.beyond_config, *missing),
    )


def _first_line(kind: str) -> bytes:
    return f"# {kind.capitalize()}, saved by ykui.\n".encode()


def _content_of(path: Path) -> bytes:
    return read_file(path, MAX_YAML_BYTES) if path.is_file() else b""
