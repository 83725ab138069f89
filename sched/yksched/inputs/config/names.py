"""The names and regular expressions that YuniKorn accepts."""

import re
import warnings

QUEUE_NAME = re.compile(r"[a-zA-Z0-9_:#/@-]{1,64}")
USER_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*\$?")
GROUP_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9:_.-]*")
RULE_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9_]*")
SPECIAL = re.compile(r"[\^$*+?()\[{}|]")

_ESCAPE_OR_CLASS = r"\\.|\[:\w+:\]"
_NOT_IN_GO = re.compile(r"\(\?(?:<?[=!]|[>#(]|P=)|[*+?}]\+")
# Go's spellings that Python lacks, or would read as something else. Names are ASCII.
_FROM_GO = {
    r"\z": r"\Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:word:]": r"\w",
    "[:space:]": r"\s",
    "[:xdigit:]": "0-9a-fA-F",
}


def go_regex(text: str) -> re.Pattern[str]:
    """Compile a filter's expression, refusing what Go's engine has no syntax for."""
    outside_classes = re.sub(r"\[[^\]]*\]", "x", re.sub(_ESCAPE_OR_CLASS, "x", text))
    if _NOT_IN_GO.search(outside_classes):
        raise ValueError("Go has no look-around, back-references or possessive repeats")
    try:
        with warnings.catch_warnings(action="ignore"):
            return re.compile(re.sub(_ESCAPE_OR_CLASS, _translate, text), re.ASCII)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(str(error)) from None


def _translate(match: re.Match[str]) -> str:
    token = match[0]
    if token in _FROM_GO:
        return _FROM_GO[token]
    if token[0] == "[" or token[1] in "pPQ":
        raise ValueError(f"ykui does not model {token}, though YuniKorn may accept it")
    if token[1] in "123456789Z":
        raise ValueError(f"Go has no {token}")
    return token
