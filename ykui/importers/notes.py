"""What an import must tell its user: what it assumed, what it left out, and its warnings."""

from collections.abc import Iterable

from yksched.reading.items import Item
from yksched.scenario.model import Caveat, Topic
from ykui.wording.text import Section, harmless, listing, sections

# The results that a remark makes less certain.
Topics = tuple[Topic, ...]
ALL_RESULTS: Topics = tuple(Topic)
NO_RESULT: Topics = ()
WAITS: Topics = (Topic.WAITS,)
COST: Topics = (Topic.COST,)
PREEMPTIONS: Topics = (Topic.PREEMPTIONS,)

RAN_AS_LONG = "Each pod runs for as long as it really ran. A pod that is lost is created again, but no driver"
SHARED_BACKOFF_LIMIT = "The backoffLimit of Jobs that share an app with other objects"

_Subjects = dict[str, None]  # An ordered set.


class Notes:
    """Each remark is shown once, followed by its subjects: the pods, apps or files that it applies to.

    A remark that `touches` a result is also stored in the scenario, as a caveat that `diff` and `sweep` repeat.
    """

    def __init__(self) -> None:
        self.assumed: dict[str, _Subjects] = {}
        self.left_out: dict[str, _Subjects] = {}
        self.warnings: dict[str, _Subjects] = {}
        self._caveats: dict[tuple[str, Topics], _Subjects] = {}

    def assume(self, remark: str, subject: str = "", *, touches: Topics = NO_RESULT) -> None:
        """Note something that the input does not tell. If the value is a guess, say what it `touches`."""
        self.assumed.setdefault(remark, {})[subject] = None
        if touches:
            self._caveats.setdefault((remark, touches), {})[subject] = None

    def omit(self, remark: str, subject: str = "", *, touches: Topics = ALL_RESULTS) -> None:
        """Note something that the scenario lacks."""
        self.left_out.setdefault(remark, {})[subject] = None
        if touches:
            self._caveats.setdefault((f"Left out: {remark}", touches), {})[subject] = None

    def skip(self, remark: str, subject: str = "") -> None:
        """Note something that is left out and changes no result, such as a value that YuniKorn ignores too."""
        self.omit(remark, subject, touches=NO_RESULT)

    def warn(self, warning: str, subject: str = "") -> None:
        """Note something in the input that will probably not work as its author meant."""
        self.warnings.setdefault(warning, {})[subject] = None

    def mention(self, subject: str) -> bool:
        kinds = (self.assumed, self.left_out, self.warnings)
        return any(subject in subjects for remarks in kinds for subjects in remarks.values())

    def sections(self) -> tuple[Section, ...]:
        return sections(
            ("Assumed", [_sentence(*each) for each in self.assumed.items()]),
            ("Left out", [_sentence(*each) for each in self.left_out.items()]),
            ("Warnings", [_sentence(text, named) if any(named) else text for text, named in self.warnings.items()]),
        )

    def caveats(self) -> tuple[Caveat, ...]:
        return tuple(
            Caveat(harmless(_sentence(remark, subjects)), touches)
            for (remark, touches), subjects in self._caveats.items()
        )


def _sentence(remark: str, subjects: Iterable[str]) -> str:
    named = [subject for subject in subjects if subject]
    return f"{remark}: {listing(named)}." if named else f"{remark}."


class KnownFields:
    """The fields of a spec that an importer reads, and the harmless ones, which do not affect scheduling.

    Both are given as names with spaces between them.
    """

    _EMPTY: tuple[object, ...] = (None, "", [], {}, "false")

    def __init__(self, read: str, harmless: str = "") -> None:
        self._harmless = frozenset(harmless.split())
        self._names = self._harmless.union(read.split())

    def without_harmless_values(self, item: Item) -> dict[str, object]:
        return {name: None if name in self._harmless else value for name, value in item.mapping().items()}

    def report_others(self, item: Item, notes: Notes, subject: str) -> None:
        """Note each other field that has a value as left out."""
        if isinstance(item.data, dict) and self._names.issuperset(item.data):
            return
        for name, field in item.entries().items():
            is_empty = field.data is False or field.data in self._EMPTY  # 0 is a value, although it equals False.
            if name not in self._names and not is_empty:
                notes.omit(f"The field {_dotted_path(field)}, which ykui does not read", subject)


def _dotted_path(field: Item) -> str:
    """The keys from the object down to the field, such as spec.template.spec.hostname."""
    keys = [step for step in field.path if isinstance(step, str)]
    while keys[0] == "items" and len(keys) > 1:  # The object is inside a list, such as a PodList.
        del keys[0]
    return ".".join(keys)
