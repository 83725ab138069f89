"""The checks by which YuniKorn refuses a config's partitions and queues (upstream: configvalidator.go).

`build_config` calls `validate` once the keys have been read. Each fault goes into the report, and checking goes on.
"""

from yksched.config.limit_validation import check_limits
from yksched.config.model import Partition, QueueConfig
from yksched.config.names import QUEUE_NAME
from yksched.config.rule_validation import check_rules
from yksched.reading.fields import Report
from yksched.resources import Amounts, Resource, add_to, least, positive
from yksched.rules import Rules
from yksched.units import excess_text


def validate(partitions: tuple[Partition, ...], rules: Rules, report: Report) -> None:
    """Add to the report each reason for which YuniKorn would refuse these partitions."""
    seen = set()
    for partition in partitions:
        if partition.name.lower() in seen:
            report.add(partition.source.line, f"partition {partition.name}", "another partition has this name")
        seen.add(partition.name.lower())
        _check_node_policy(partition, report)
        _check_root(partition.root, report)
        _QueueCheck(partition.root, partition.root.name, report).run(ceiling_above=None)
        check_limits(partition.root, rules, report)
        check_rules(partition, report)


def _check_node_policy(partition: Partition, report: Report) -> None:
    where = f"partition {partition.name}"
    if partition.node_policy not in ("", "fair", "binpacking"):
        cause = f"the node sort policy '{partition.node_policy}' must be fair or binpacking, in lower case"
        report.add(partition.source.line_of("nodesortpolicy", "type"), where, cause)
    for name, weight in partition.weights.items():
        if weight < 0:
            line = partition.source.line_of("nodesortpolicy", "resourceweights", name)
            report.add(line, where, f"the weight of {name} is negative")


def _check_root(root: QueueConfig, report: Report) -> None:
    if root.name != "root":
        report.add(root.source.line_of("name"), f"queue {root.name}", "root must be written in lower case")
    if root.settings.maximum is not None or root.settings.guarantee is not None:
        cause = "root may have neither max nor guaranteed: it always has the whole cluster"
        report.add(root.source.line_of("resources"), "queue root", cause)


class _QueueCheck:
    """Checks one queue, and then each of its children."""

    def __init__(self, queue: QueueConfig, path: str, report: Report) -> None:
        self.queue = queue
        self.path = path
        self.report = report

    def run(self, ceiling_above: Resource | None) -> Resource:
        """Returns what the queue is promised: its own guarantee, or else the sum of what its children are promised.

        `ceiling_above` is the least maximum of the queues above this one. It is None if none of them has a maximum.
        """
        own = self.queue.settings
        self._check_names()
        self._check_acl("submitacl", self.queue.submit_acl)
        self._check_acl("adminacl", self.queue.admin_acl)
        self._check_max_apps()
        self._check_within(own.guarantee, own.maximum, "its guarantee is above its own maximum", "guaranteed")
        self._check_within(own.maximum, ceiling_above, "its maximum is above that of a queue above it", "max")

        ceiling = least((own.maximum, ceiling_above))
        promised: Resource = {}
        for child in self.queue.children:
            add_to(promised, _QueueCheck(child, f"{self.path}.{child.name}", self.report).run(ceiling))
        too_much = "its children's guarantees add up to more than"
        self._check_within(promised, own.guarantee, f"{too_much} its own", "guaranteed")
        self._check_within(promised, ceiling, f"{too_much} it may use", "max")

        if own.guarantee and positive(own.guarantee):
            return own.guarantee
        return promised

    def _fail(self, line: int, cause: str) -> None:
        self.report.add(line, f"queue {self.path}", cause)

    def _check_within(self, amounts: Amounts | None, limit: Amounts | None, cause: str, key: str) -> None:
        """Report the `cause` if any amount is above the limit. `key` says which line under `resources` to point at."""
        excess = excess_text(amounts, limit)
        if excess:
            self._fail(self.queue.source.line_of("resources", key), f"{cause} ({excess})")

    def _check_names(self) -> None:
        if not QUEUE_NAME.fullmatch(self.queue.name):
            cause = "a queue's name is 1 to 64 ASCII letters, digits or _ : # / @ -"
            self._fail(self.queue.source.line_of("name"), cause)
        seen = set()
        for child in self.queue.children:
            if child.name.lower() in seen:
                self._fail(child.source.line_of("name"), f"two children are called '{child.name}', ignoring case")
            seen.add(child.name.lower())

    def _check_acl(self, key: str, acl: str) -> None:
        if acl.count(" ") > 1 or len(acl.split()) > 2:
            cause = f"{key} '{acl}' has too many spaces: write 'user1,user2 group1,group2'"
            self._fail(self.queue.source.line_of(key), cause)

    def _check_max_apps(self) -> None:
        max_apps = self.queue.settings.max_apps
        if not max_apps:
            return
        for child in self.queue.children:
            if not 0 < child.settings.max_apps <= max_apps:
                cause = f"its parent has maxapplications {max_apps}, so it needs maxapplications of at most {max_apps}"
                self.report.add(child.source.line_of("maxapplications"), f"queue {self.path}.{child.name}", cause)
