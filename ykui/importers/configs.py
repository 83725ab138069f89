"""Queue configs among the inputs of an import."""

import json
from typing import Any

from yksched.config.loading import build_config, runnable
from yksched.config.wrappers import Found, NoQueuesError, find_config
from yksched.reading.document import Value, parse_documents


def config_in(documents: list[Value], file: str) -> Found | None:
    """Raises InputError if there is one, but no scenario could run on it."""
    try:
        found = find_config(documents, file, "")
    except NoQueuesError:
        return None
    runnable(build_config(found))
    return found if found.document else None


def config_among(objects: list[Any], file: str) -> Found | None:
    """For parts of a JSON file, which as a whole may be far too large to read as YAML."""
    documents = [
        document for each in objects for document in parse_documents(json.dumps(each, ensure_ascii=False), file)
    ]
    return config_in(documents, file)
