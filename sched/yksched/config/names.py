"""The names and regular expressions that YuniKorn accepts."""

import re
from typing import Any

QUEUE_NAME = re.compile(r"[a-zA-Z0-9_:#/@-]{1,64}")
USER_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9:#/_.@-]*\$?")
GROUP_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9:_.-]*")
RULE_NAME = re.compile(r"[_a-zA-Z][a-zA-Z0-9_]*")
# One of these characters makes the entry of a placement rule's filter a regular expression, and not a name.
SPECIAL = re.compile(r"[\^$*+?()\[{}|]")


def go_regex(text: str) -> Any:
    """An expression compiled by RE2, which has Go's syntax and never backtracks. Raises ValueError."""
    import re2  # Imported here because few configs have an expression, and loading the library takes time.

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error as error:
        raise ValueError(error.args[0].decode(errors="replace")) from None
