"""What an import must tell its user: what it assumed, what it left out, and its warnings.

Every importer adds to one `Notes`. The remarks are printed at the end, and stand at the top of the scenario's file.
"""

from attrs import define, field

from ykui.text import Section, listing, sections

# Each remark with the things that it applies to. The inner dict is used as a set that keeps its order.
_Remarks = dict[str, dict[str, None]]


@define
class Notes:
    """A remark is shown once, followed by its subjects: the pods, apps or files that it applies to."""

    assumed: _Remarks = field(factory=dict)
    left_out: _Remarks = field(factory=dict)
    warnings: list[str] = field(factory=list)

    def assume(self, remark: str, subject: str = "") -> None:
        """Notes what the scenario assumes about something that the input does not tell."""
        self.assumed.setdefault(remark, {})[subject] = None

    def omit(self, remark: str, subject: str = "") -> None:
        """Notes something in the input that is left out of the scenario."""
        self.left_out.setdefault(remark, {})[subject] = None

    def warn(self, warning: str) -> None:
        """Notes something in the input that will probably not work as its author meant."""
        self.warnings.append(warning)

    def sections(self) -> tuple[Section, ...]:
        return sections(
            ("Assumed", _sentences(self.assumed)), ("Left out", _sentences(self.left_out)), ("Warnings", self.warnings)
        )


def _sentences(remarks: _Remarks) -> list[str]:
    sentences = []
    for remark, subjects in remarks.items():
        named = [subject for subject in subjects if subject]
        if named:
            sentences.append(f"{remark}: {listing(named)}.")
        else:
            sentences.append(f"{remark}.")
    return sentences
