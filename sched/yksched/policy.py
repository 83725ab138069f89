"""A user's own orders of nodes, apps, queues and victims: loading the functions, and calling them with care."""

from __future__ import annotations

import inspect
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from numbers import Real
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Final

from attrs import evolve

from yksched.errors import InputError, Problem
from yksched.files import MIB, read_file
from yksched.reading.scalars import did_you_mean

# The functions that a policy may define, with their arguments.
SIGNATURES: Final = {
    "node_score": ("node", "pod"),
    "app_key": ("app",),
    "queue_key": ("queue",),
    "victim_key": ("pod",),
}
_ALL_FUNCTIONS: Final = ", ".join(f"{name}({', '.join(arguments)})" for name, arguments in SIGNATURES.items())
# The name of a function that orders something, such as score_node or appSortKey.
_ORDERING_NAME: Final = r"(?i)(?=.*(node|app|queue|victim))(?=.*(scor|key|order|sort|rank))"
_LIKENESS_OF_A_TYPO: Final = 0.8
_MAX_BYTES: Final = MIB


class PolicyError(InputError):
    """A policy cannot be loaded, or one of its functions has failed."""

    def at(self, moment: str) -> PolicyError:
        """The same error, which also says when in the run it happened."""
        return PolicyError(*(evolve(problem, where=moment) for problem in self.problems))


class Policy:
    """The functions of one policy, by their names. `load_policy` makes one."""

    def __init__(self, name: str, namespace: Mapping[str, Any], file: str = "", source: bytes | None = None) -> None:
        self.name = name
        self.file = file  # As the user gave it. Empty if the functions came from Python.
        self._source = source
        # Results may be kept under it. What functions from Python do cannot be told, so theirs is never the same twice.
        self._fingerprint = os.urandom(4).hex() if source is None else f"{zlib.crc32(source):08x}"
        _refuse_misspelt_names(namespace, file or name)
        self.functions = {
            each: Function(each, namespace[each], file or name) for each in SIGNATURES if each in namespace
        }
        if not self.functions:
            raise PolicyError(Problem(file or name, f"defines none of the functions of a policy: {_ALL_FUNCTIONS}"))

    def __repr__(self) -> str:
        return f"<Policy {self.name} {self._fingerprint}: {', '.join(self.functions)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A file travels as its text, so another process runs the same code even if it cannot see the file."""
        if self._source is not None:
            return _from_source, (self._source, self.file)
        import pickle  # A plain run starts sooner without it.

        callables = {name: function.callable for name, function in self.functions.items()}
        try:
            pickle.dumps(callables)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            cause = f"cannot be sent to another process, so give it as the path of a file: {error}"
            raise PolicyError(Problem(self.name, cause)) from None
        return Policy, (self.name, callables)


def load_policy(source: object) -> Policy:
    """The policy in a Python file, or in a module, class, object or dict that has the functions.

    A file is run, as an import would run it. Raises PolicyError.
    """
    if isinstance(source, Policy):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        return _from_source(read_file(path, _MAX_BYTES), str(path))
    if isinstance(source, Mapping):
        return Policy("policy", source)
    name = getattr(source, "__name__", type(source).__name__).rpartition(".")[2]
    return Policy(name, {each: getattr(source, each) for each in dir(source) if not each.startswith("__")})


def _from_source(source: bytes, file: str) -> Policy:
    module = ModuleType(f"yksched_policy_{zlib.crc32(source):x}")
    # Standard output may be a trace or JSON, so what the policy prints goes to standard error.
    vars(module).update(__file__=file, print=_print_to_stderr)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    try:
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        line = _last_line_in(file, error)
        if isinstance(error, SyntaxError) and line is None:
            raise PolicyError(Problem(file, f"is not valid Python: {error.msg}", error.lineno or None)) from None
        raise PolicyError(Problem(file, f"cannot be loaded: {_described(error)}", line)) from error
    return Policy(Path(file).stem, vars(module), file, source)


def _print_to_stderr(*values: object, **keywords: Any) -> None:
    keywords.setdefault("file", sys.stderr)
    print(*values, **keywords)


def _refuse_misspelt_names(namespace: Mapping[str, Any], file: str) -> None:
    """A function that nothing calls, with a name like one of ours, would be ignored in silence."""
    from difflib import get_close_matches  # A run without a policy starts sooner without it.

    codes = {name: code for name, value in namespace.items() if (code := _code_of(value))}
    used = {name for code in codes.values() for name in _names_in(code)}
    used |= {name for name in codes for each in SIGNATURES if namespace.get(each) is namespace[name]}
    for name, code in codes.items():
        is_imported = code.co_filename != namespace.get("__file__", code.co_filename)
        if name in used or name in SIGNATURES or is_imported or name.startswith(("_", "test")):
            continue
        close = get_close_matches(name.lower(), SIGNATURES, n=1, cutoff=_LIKENESS_OF_A_TYPO)
        hint = did_you_mean(close[0]) if close else ""
        if hint or re.match(_ORDERING_NAME, name):
            cause = f"nothing calls '{name}'{hint or '.'} A policy's functions are {_ALL_FUNCTIONS}"
            raise PolicyError(Problem(code.co_filename or file, cause, code.co_firstlineno))


def _code_of(value: object) -> CodeType | None:
    function = value.func if isinstance(value, partial) else value
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    return code if isinstance(code, CodeType) else None


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


class Function:
    """One function of a policy. Whatever goes wrong in it becomes a PolicyError with the user's line."""

    def __init__(self, name: str, function: Callable[..., Any], file: str) -> None:
        self.name = name
        self.callable = function
        code = _code_of(function)
        self._file = code.co_filename if code else file
        self._line = code.co_firstlineno if code else None
        try:
            inspect.signature(function).bind(*SIGNATURES[name])
        except (TypeError, ValueError):
            raise self.error(f"{name} must be a function that takes ({', '.join(SIGNATURES[name])})") from None

    def rank(self, name: str, *views: object) -> Rank:
        """Call it for the node, app, queue or pod with this name."""
        try:
            value = self.callable(*views)
        except (Exception, SystemExit) as error:
            cause = f"{self._call_text(views)} raised {_described(error)}"
            raise PolicyError(Problem(self._file, cause, _last_line_in(self._file, error) or self._line)) from error
        if not _is_orderable(value):
            rule = "It must return a number other than NaN, a string, or a tuple of those"
            raise self.error(f"{self._call_text(views)} returned {value!r:.80}. {rule}")
        return Rank(value, name, self)

    def error(self, cause: str) -> PolicyError:
        return PolicyError(Problem(self._file, cause, self._line))

    def _call_text(self, views: tuple[object, ...]) -> str:
        return f"{self.name}({', '.join(map(str, views))})"


class Rank:
    """What a function returned for one thing. The lowest goes first, and a tie goes by name."""

    __slots__ = ("_function", "_key")

    def __init__(self, value: Any, name: str, function: Function) -> None:
        self._key = value, name
        self._function = function

    @property
    def value(self) -> Any:
        return self._key[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rank) and self._key == other._key

    def __lt__(self, other: Rank) -> bool:
        try:
            return self._key < other._key
        except TypeError:
            both = " and ".join(f"{value!r:.80} for {name}" for value, name in (other._key, self._key))
            raise self._function.error(f"{self._function.name} returned {both}, which cannot be compared") from None


def _is_orderable(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_orderable, value))
    return isinstance(value, float | int | str | Real) and value == value  # Only NaN differs from itself.


def _last_line_in(file: str, error: BaseException) -> int | None:
    """The innermost line of this file in the error's traceback."""
    line, step = None, error.__traceback__
    while step is not None:
        if step.tb_frame.f_code.co_filename == file:
            line = step.tb_lineno
        step = step.tb_next
    return line


def _described(error: BaseException) -> str:
    return ": ".join(filter(None, (type(error).__name__, str(error))))
