"""The one error that bad input raises."""

from attrs import frozen


@frozen
class Problem:
    """One fault in a user's file."""

    file: str
    cause: str
    line: int | None = None
    where: str = ""  # The part of the file in words, such as "app etl".

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return ": ".join(part for part in (place, self.where, self.cause) if part)


class InputError(Exception):
    """The input cannot be used. It holds every problem that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))
