"""Small scenarios under Karpenter. A type `m4` has 4 cores and costs 0.4 an hour."""

from tests.support.building import app, node, pods


def machine(cores, **more):
    return {"name": f"m{cores}", "capacity": {"vcore": cores}, "price": cores / 10} | more


def pool(*first_nodes, sizes=(2, 4, 8, 16), name="work", **autoscale):
    """It starts with nodes of these sizes, the smallest first. They boot in 10 s, and may go at once."""
    types = [machine(cores, count=first_nodes.count(cores)) for cores in sizes]
    return {
        "name": name,
        "count": len(first_nodes),
        "types": types,
        "autoscale": {"boot": "10s", "idle": "0s"} | autoscale,
    }


def keys(*pools, apps=(), **more):
    """With no shim, a pod that comes at 0 is marked at 1 s. The loop that removes nodes first runs at 10 s."""
    nodes = [node("system", 1, cordoned=True), *pools]
    return {
        "autoscaler": "karpenter",
        "shim": False,
        "until": "10m",
        "grace": "2s",
        "nodes": nodes,
        "apps": apps,
    } | more


def job(app_id, cores, at="0s", **more):
    return app(app_id, pods("p", cores, **{"restart": True} | more), at=at)
