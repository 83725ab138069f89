"""Changes to the settings of one queue.

The makers of candidates create them. Before a trial, `edit` makes the change in a copy of the config.
`edit` first makes sure that the config lists the queue, and then calls the `edit_queue` of the subclass.
A `ConfigEditor` holds that copy as plain data. `editor.queue(path)` gives one queue's dict, which may be changed.
"""

from attrs import frozen

from yksched.config.editing import ConfigEditor
from yksched.config.model import Settings
from yksched.errors import InputError
from yksched.explain.remedies.candidates import ConfigChange
from yksched.resources import Resource
from yksched.scheduler.state.queues import Queue


@frozen(kw_only=True)
class QueueChange(ConfigChange):
    """A change to the queue with the path `queue`.

    A new config changes only the queues that it lists. So an unlisted queue is first added, with its present settings.
    """

    queue: str
    unlisted: Settings | None = None  # The queue's present settings, if the config does not list it.

    def edit(self, editor: ConfigEditor) -> None:
        if self.unlisted is not None and not _is_listed(editor, self.queue):
            _add_queue(editor, self.queue)
        if self.unlisted is not None:
            _keep_settings(editor, self.queue, self.unlisted)
        self.edit_queue(editor)

    def edit_queue(self, editor: ConfigEditor) -> None:
        raise NotImplementedError


@frozen(kw_only=True)
class RaiseMaximum(QueueChange):
    """Raises the queue's maximum. `old` is the whole maximum, and `new` has only the resources that change."""

    old: Resource
    new: Resource

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_maximum(self.queue, self.new)


@frozen(kw_only=True)
class RaiseGuarantee(QueueChange):
    """Raises the queue's guarantee. `new` has only the resources that change, and `old` may not name them yet."""

    old: Resource
    new: Resource

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_guarantee(self.queue, self.new)


@frozen(kw_only=True)
class AllowMoreApps(QueueChange):
    """Raises the queue's `maxapplications`."""

    old: int
    new: int

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_max_apps(self.queue, self.new)


@frozen(kw_only=True)
class SetProperty(QueueChange):
    """Sets one of the queue's `properties`."""

    name: str
    value: str

    def edit_queue(self, editor: ConfigEditor) -> None:
        editor.set_property(self.queue, self.name, self.value)


def settings_if_unlisted(queue: Queue) -> Settings | None:
    """The settings of a queue that is not in the config, because it is dynamic or draining. None for any other."""
    if queue.configured and not queue.draining:
        return None
    return Settings(queue.maximum, queue.guarantee, queue.max_apps, dict(queue.written_properties))


def _is_listed(editor: ConfigEditor, path: str) -> bool:
    try:
        editor.queue(path)
    except InputError:
        return False
    return True


def _add_queue(editor: ConfigEditor, path: str) -> None:
    """Adds the queue to the config, and first any queue above it that is missing."""
    parent_path, _, name = path.rpartition(".")
    if not _is_listed(editor, parent_path):
        _add_queue(editor, parent_path)
    parent = editor.queue(parent_path)
    parent["parent"] = True
    parent["queues"] = [*(parent.get("queues") or []), {"name": name}]


def _keep_settings(editor: ConfigEditor, path: str, settings: Settings) -> None:
    """Writes the settings, unless an earlier change of the same remedy has written some."""
    if editor.queue(path).keys() & {"resources", "maxapplications", "properties"}:
        return
    if settings.maximum:
        editor.set_maximum(path, settings.maximum)
    if settings.guarantee:
        editor.set_guarantee(path, settings.guarantee)
    if settings.max_apps:
        editor.set_max_apps(path, settings.max_apps)
    for name, value in settings.properties.items():
        editor.set_property(path, name, value)
