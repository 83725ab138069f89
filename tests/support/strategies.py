"""Generated scenarios: small and crowded, so that limits, gangs, reservations and preemption all come into play."""

from hypothesis import strategies as st

from tests.support.building import config, scenario

LEAVES = ("root.a", "root.b", "root.p.c", "root.p.d")
NODES = ("n0", "n1", "n2")


def seconds(most):
    return st.integers(0, most * 2).map(lambda halves: f"{halves * 500}ms")


def some(**optional):
    return st.fixed_dictionaries({}, optional=optional)


requests = st.fixed_dictionaries(
    {"vcore": st.integers(1, 4)}, optional={"memory": st.sampled_from([0, 1, 2, 5]), "pods": st.just(1)}
)
capacities = st.fixed_dictionaries(
    {"vcore": st.integers(2, 8), "memory": st.integers(4, 12), "pods": st.integers(2, 9)}
)
properties = some(
    **{
        "application.sort.policy": st.sampled_from(["fifo", "fifo", "fair"]),
        "preemption.policy": st.sampled_from(["default", "default", "fence", "disabled"]),
        "preemption.delay": st.sampled_from(["1s", "4s"]),
        "quota.preemption.delay": st.just("3s"),
        "priority.offset": st.sampled_from(["-2", "3"]),
        "application.unschedasks.backoff": st.sampled_from(["0", "0", "1", "2"]),
        "application.unschedasks.backoff.delay": st.just("4s"),
    }
)
limit_amounts = st.fixed_dictionaries(
    {"maxresources": st.fixed_dictionaries({"vcore": st.integers(2, 5)})}, optional={"maxapplications": st.just(1)}
)
limits = st.builds(
    lambda who, amounts: [who | amounts],
    st.sampled_from([{"users": ["*"]}, {"users": ["ann"]}, {"groups": ["dev"]}]),
    limit_amounts,
)


def leaf(name):
    resources = some(
        guaranteed=st.fixed_dictionaries({"vcore": st.integers(1, 5)}),
        max=st.fixed_dictionaries({"vcore": st.integers(5, 12)}),
    )
    return st.fixed_dictionaries(
        {"name": st.just(name), "resources": resources, "properties": properties},
        optional={"maxapplications": st.integers(1, 3), "limits": limits},
    )


configs = st.builds(
    lambda a, b, c, d, policy: config(
        a,
        *b,
        {"name": "p", "queues": [c, d]},
        nodesortpolicy={"type": policy},
        preemption={"quotapreemptionenabled": True},
        placementrules=[{"name": "provided", "create": True}],
    ),
    leaf("a"),
    st.lists(leaf("b"), max_size=1),
    leaf("c"),
    leaf("d"),
    st.sampled_from(["fair", "binpacking"]),
)


def nodes(name):
    extras = {"labels": st.just({"zone": "a"}), "taints": st.sampled_from([[], [], ["spot:NoSchedule"]])}
    return st.fixed_dictionaries(
        {"name": st.just(name), "capacity": capacities}, optional=extras | {"occupied": st.just({"vcore": 1})}
    )


pools = st.fixed_dictionaries(
    {
        "name": st.just("pool"),
        "count": st.integers(0, 1),
        "capacity": capacities,
        "autoscale": st.fixed_dictionaries(
            {"min": st.integers(0, 1), "max": st.integers(1, 3), "boot": seconds(15), "idle": seconds(20)}
        ),
    }
)


def groups(name):
    rare = st.sampled_from(
        [{}] * 6
        + [{"max_per_node": 1}, {"required_node": "n0"}, {"node_selector": {"zone": "a"}}, {"tolerations": ["spot"]}]
    )
    usual = st.fixed_dictionaries(
        {"name": st.just(name), "resources": requests, "count": st.integers(1, 5)},
        optional={
            "priority": st.integers(-1, 3),
            "duration": seconds(30),
            "delay": seconds(4),
            "restart": st.booleans(),
            "originator": st.booleans(),
        },
    )
    return st.builds(dict.__or__, usual, rare)


@st.composite
def apps(draw, app_id):
    app = {
        "id": app_id,
        "queue": draw(st.sampled_from(LEAVES)),
        "at": draw(seconds(20)),
        "user": draw(st.sampled_from(["ann", "bo"])),
    }
    app |= {"groups": ["dev"], "pods": [draw(groups(name)) for name in ("x", "y")[: draw(st.integers(1, 2))]]}
    if len(app["pods"]) == 2 and draw(st.booleans()):
        app["pods"][0].pop("duration", None)
        app["pods"][0]["until"] = "y"
        app["pods"][1] |= draw(some(after=st.just("x")))
    if draw(st.integers(0, 3)) == 3:
        first = app["pods"][0]
        first["task_group"] = "g"
        size = draw(st.just(first["resources"]) | requests)
        members = [{"name": "g", "members": draw(st.integers(1, 4)), "resources": size}]
        app["gang"] = {
            "style": draw(st.sampled_from(["soft", "hard"])),
            "timeout": draw(seconds(15)),
            "task_groups": members,
        }
    return app


node_names = st.sampled_from(NODES)
changes = st.one_of(
    *(st.fixed_dictionaries({kind: node_names}) for kind in ("remove_node", "cordon", "uncordon")),
    st.fixed_dictionaries({"add_nodes": node_names.flatmap(nodes)}),
    st.fixed_dictionaries({"resize_node": st.fixed_dictionaries({"name": node_names, "capacity": capacities})}),
    st.fixed_dictionaries({"kill": st.sampled_from(["app0", "app1"])}),
    st.fixed_dictionaries({"config": configs}),
)
events = st.builds(lambda at, change: {"at": at} | change, seconds(50), changes)


@st.composite
def scenarios(draw, until="70s"):
    return scenario(
        shim=draw(st.booleans()),
        yunikorn=draw(st.sampled_from(["1.9", "master", "1.8"])),
        config=draw(configs),
        until=until,
        nodes=[draw(nodes(name)) for name in NODES] + draw(st.lists(pools, max_size=1)),
        apps=[draw(apps(f"app{number}")) for number in range(draw(st.integers(2, 7)))],
        events=draw(st.lists(events, max_size=4)),
    )
