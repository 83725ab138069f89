"""The rules by which YuniKorn refuses a config's partitions, queues and limits."""

from collections.abc import Mapping

from attrs import evolve

from yksched.config.model import ANYONE, LimitConfig, Partition, QueueConfig
from yksched.config.names import GROUP_NAME, QUEUE_NAME, USER_NAME
from yksched.config.rule_validation import check_rules
from yksched.reading.fields import Report
from yksched.resources import Amounts, Resource, least, positive, total, within
from yksched.units import quantity_text

# The nearest limits above a queue, by ("user" or "group", name).
LimitsAbove = Mapping[tuple[str, str], LimitConfig]


def validate(partitions: tuple[Partition, ...], report: Report) -> None:
    seen = set()
    for partition in partitions:
        if partition.name.lower() in seen:
            report.add(partition.source.line, f"partition {partition.name}", "another partition has this name")
        seen.add(partition.name.lower())
        _check_node_policy(partition, report)
        _check_root(partition.root, report)
        _QueueCheck(partition.root, partition.root.name, report).run(None, {})
        check_rules(partition, report)


def _check_node_policy(partition: Partition, report: Report) -> None:
    where, source = f"partition {partition.name}", partition.source
    if partition.node_policy not in ("", "fair", "binpacking"):
        cause = f"the node sort policy '{partition.node_policy}' must be fair or binpacking, in lower case"
        report.add(source.line_of("nodesortpolicy", "type"), where, cause)
    for name, weight in partition.weights.items():
        if weight < 0:
            line = source.line_of("nodesortpolicy", "resourceweights", name)
            report.add(line, where, f"the weight of {name} is negative")


def _check_root(root: QueueConfig, report: Report) -> None:
    if root.name != "root":
        report.add(root.source.line_of("name"), f"queue {root.name}", "root must be written in lower case")
    if root.settings.maximum is not None or root.settings.guarantee is not None:
        cause = "root may have neither max nor guaranteed: it always has the whole cluster"
        report.add(root.source.line_of("resources"), "queue root", cause)


def _excess(amounts: Amounts | None, limit: Amounts | None) -> str:
    """The types that are over a limit, in words; empty if there are none."""
    if not amounts or not limit:
        return ""
    over = [name for name, amount in amounts.items() if not within({name: amount}, limit)]
    return ", ".join(
        f"{name} {quantity_text(name, amounts[name])} > {quantity_text(name, limit[name])}" for name in over
    )


class _QueueCheck:
    def __init__(self, queue: QueueConfig, path: str, report: Report) -> None:
        self.queue = queue
        self.path = path
        self.report = report

    def run(self, ceiling_above: Resource | None, limits_above: LimitsAbove) -> Resource:
        """Check this subtree. Returns its claim: its guarantee, or else the sum of its children's claims."""
        own = self.queue.settings
        self._check_names()
        self._check_acl("submitacl", self.queue.submit_acl)
        self._check_acl("adminacl", self.queue.admin_acl)
        self._check_max_apps()
        self._bound(own.guarantee, own.maximum, "its guarantee is above its own maximum", "guaranteed")
        self._bound(own.maximum, ceiling_above, "its maximum is above that of a queue above it", "max")
        limits = self._check_limits(limits_above)
        ceiling = least((own.maximum, ceiling_above))
        claimed = total(
            _QueueCheck(child, f"{self.path}.{child.name}", self.report).run(ceiling, limits)
            for child in self.queue.children
        )
        self._bound(claimed, own.guarantee, "its children's guarantees add up to more than its own", "guaranteed")
        self._bound(claimed, ceiling, "its children's guarantees add up to more than it may use", "max")
        return own.guarantee if own.guarantee and positive(own.guarantee) else claimed

    def _fail(self, line: int, cause: str) -> None:
        self.report.add(line, f"queue {self.path}", cause)

    def _bound(self, amounts: Amounts | None, limit: Amounts | None, cause: str, key: str) -> None:
        if excess := _excess(amounts, limit):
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
        most = self.queue.settings.max_apps
        for child in self.queue.children:
            if most and not 0 < child.settings.max_apps <= most:
                cause = f"its parent has maxapplications {most}, so it needs one too, and no larger"
                self.report.add(child.source.line_of("maxapplications"), f"queue {self.path}.{child.name}", cause)

    def _check_limits(self, above: LimitsAbove) -> LimitsAbove:
        """Returns the limits that the queues further down are compared with."""
        here: dict[tuple[str, str], LimitConfig] = {}
        for limit in self.queue.limits:
            self._check_limit_amounts(limit)
            for kind, names in (("user", limit.users), ("group", limit.groups)):
                for name in names:
                    self._check_limit_name(limit, kind, name, here)
                    here[kind, name] = self._check_against_above(limit, kind, name, above)
        return {**above, **here} if here else above

    def _check_limit_amounts(self, limit: LimitConfig) -> None:
        own, line_of = self.queue.settings, limit.source.line_of
        if not limit.users and not limit.groups:
            self._fail(line_of(), "a limit must name users or groups")
        if limit.resources is None and not limit.max_apps and not limit.source.get("maxresources"):
            self._fail(line_of(), "a limit needs maxresources or maxapplications")
        elif not positive(limit.resources or {}) and (limit.resources or not limit.max_apps):
            self._fail(line_of("maxresources"), "a limit's maxresources needs at least one amount above 0")
        if excess := _excess(limit.resources, own.maximum):
            self._fail(line_of("maxresources"), f"a limit is above the queue's maximum ({excess})")
        if 0 < own.max_apps < limit.max_apps:
            cause = f"a limit's maxapplications is above the queue's ({limit.max_apps} > {own.max_apps})"
            self._fail(line_of("maxapplications"), cause)

    def _check_limit_name(self, limit: LimitConfig, kind: str, name: str, earlier: LimitsAbove) -> None:
        line = limit.source.line_of(f"{kind}s")
        if name != ANYONE and not (USER_NAME if kind == "user" else GROUP_NAME).fullmatch(name):
            self._fail(line, f"'{name}' is not a valid {kind} name")
        if (kind, name) in earlier:
            self._fail(line, f"{kind} '{name}' has two limits here")
        elif (kind, ANYONE) in earlier:
            self._fail(line, f"{kind} '{name}' comes after the wildcard '*', which must be last")
        elif (kind, name) == ("group", ANYONE) and all(each != "group" for each, _ in earlier):
            self._fail(line, "a limit for group '*' needs one for a named group before it")

    def _check_against_above(self, limit: LimitConfig, kind: str, name: str, above: LimitsAbove) -> LimitConfig:
        outer = above.get((kind, name)) or above.get((kind, ANYONE))
        if outer is None:
            return limit
        if excess := _excess(limit.resources, outer.resources):
            cause = f"the limit of {kind} '{name}' is above the one on a queue above ({excess})"
            self._fail(limit.source.line_of("maxresources"), cause)
        if outer.max_apps and not 0 < limit.max_apps <= outer.max_apps:
            cause = f"{kind} '{name}' has maxapplications {outer.max_apps} above, so needs one here too, and no larger"
            self._fail(limit.source.line_of("maxapplications"), cause)
        return evolve(limit, resources=least((limit.resources, outer.resources))) if (kind, name) in above else limit
