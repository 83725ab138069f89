"""The reply to /ws/v1/config: whether it holds a config, and what may be stored of it."""

from functools import lru_cache

import yaml

from yksched.errors import InputError
from yksched.reading.document import parse_documents

PAGE_SIZE_SETTING = "event.RESTResponseSize"
# The reply's `extra` is the whole of YuniKorn's ConfigMap, which may hold passwords.
_SETTINGS_READ = (PAGE_SIZE_SETTING,)
_AFTER_THE_QUEUES = "\nchecksum: "


def is_whole_config(reply: str, earlier: str = "") -> bool:
    """YAML that is cut short is often still YAML, so the beginning of the `earlier` reply does not count."""
    is_cut_short = earlier.startswith(reply) and _AFTER_THE_QUEUES in earlier and _AFTER_THE_QUEUES not in reply
    return not is_cut_short and _has_partitions(reply)


@lru_cache(1)
def _has_partitions(reply: str) -> bool:
    try:
        documents = parse_documents(reply.encode(), "config")
    except InputError:
        return False
    entries = documents[0].entries() if len(documents) == 1 else {}
    return any(key.lower() == "partitions" and value.data for key, value in entries.items())


@lru_cache(1)
def without_other_settings(reply: str) -> str:
    """A whole config with only the settings that ykui reads. Its values stay spelt as they were."""
    document = yaml.compose(reply, yaml.CSafeLoader)
    assert document is not None
    for key, settings in document.value:
        if str(key.value).lower() == "extra" and isinstance(settings, yaml.MappingNode):
            settings.value = [(name, value) for name, value in settings.value if name.value in _SETTINGS_READ]
    return str(yaml.serialize(document))
