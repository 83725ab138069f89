"""YuniKorn's own orders, written as a policy from the views alone. The quota's order is that of release 1.9."""

HOUR = 3_600_000


def node_score(node, pod):
    held = {name: sum(each.request[name] for each in node.pods) for name in ("memory", "vcore")}
    if any(node.capacity[name] - node.free[name] != amount for name, amount in held.items()):
        return node.yunikorn_score  # Other schedulers' pods count only once the node has changed.
    shares = [1.0 - node.free[name] / node.capacity[name] for name in held if node.capacity[name]]
    used = sum(shares) / len(shares)
    return used if node.sort_policy == "fair" else 1.0 - used


def app_key(app):
    rank = app.submitted if app.sort_policy == "fifo" else shares_of(app.usage, app.queue_guaranteed)
    return (-app.priority, rank) if app.priority_first else (rank, -app.priority)


def queue_key(queue):
    bases = {**queue.maximum, **queue.guaranteed}
    usage = queue.usage
    shares = [used / bases[name] if bases[name] else float(used > 0) for name, used in usage.items() if name in bases]
    share = max([0.0, *shares])
    first = (-queue.priority, share) if queue.priority_first else (share, -queue.priority)
    return *first, -queue.pending_size


def victim_key(pod):
    if pod.purpose == "guarantee":
        return not pod.preemptible, pod.originator, -pod.created, pod.queue, pod.app
    if pod.purpose == "required_node":
        is_protected = pod.originator or not pod.preemptible
        return pod.originator, is_protected, pod.priority, -pod.created, sum(pod.request.values())
    wanted = {name: amount for name, amount in pod.request.items() if name in pod.wanted}
    relevance = 100 * len(wanted) // len(pod.request)
    size = shares_of(wanted, pod.queue_maximum)
    return pod.preemptible, not pod.originator, -relevance, pod.priority, -(pod.created // HOUR), size


def shares_of(amounts, base):
    return sorted((amount / (base.get(name) or 1) for name, amount in amounts.items() if amount), reverse=True)
