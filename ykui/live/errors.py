"""The error that is raised when a running YuniKorn cannot be read over HTTP."""

from yksched.errors import InputError, Problem


class LiveError(InputError):
    """YuniKorn could not be read. `status` is the HTTP status of its reply, if there was one."""

    def __init__(self, url: str, cause: str, status: int | None = None) -> None:
        super().__init__(Problem(url, cause))
        self.status = status
