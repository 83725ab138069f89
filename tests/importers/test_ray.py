"""KubeRay's kinds."""

from tests.importers.objects import MI, NODES, RAY_LABELS, happenings, lives, ray, size, sizes, thing


def test_ray_sizes(imported):
    ray_job = thing("RayJob", "x", RAY_LABELS, spec={"rayClusterSpec": ray(), "shutdownAfterJobFinishes": True})
    scenario = imported(ray_job, flags=(*NODES, "--duration", "1m"))
    app = scenario.apps[0]
    counts = {name: count for name, (count, _) in sizes(app).items()}
    assert counts == {
        "tg-headgroup": 1,
        "tg-gpu": 4,
        "tg-submittergroup": 1,
        "headgroup": 1,
        "gpu": 6,
        "submittergroup": 1,
    }
    assert (app.id, app.queue, sizes(app)["submittergroup"][1]) == ("ray", "root.ml", size(500, 200 * MI))
    assert happenings(scenario, "state")[-1][3] == "Completed"


def test_no_minimum_of_workers_voids_rays_gang(imported):
    assert imported(thing("RayCluster", "x", RAY_LABELS, spec=ray(0))).apps[0].gang is None
    assert "minReplicas: 0" in imported.said


def test_a_ray_service_runs_for_ever(imported):
    service = thing("RayService", "x", RAY_LABELS, spec={"rayClusterConfig": ray()})
    (app,) = imported(service, flags=(*NODES, "--duration", "1m")).apps
    assert (app.gang.members, lives(app)) == (5, {"headgroup": (None, 0, None, None), "gpu": (None, 0, None, None)})


def test_without_a_submitter_the_head_stands_for_the_job(imported):
    spec = {"rayClusterSpec": ray(), "submissionMode": "HTTPMode", "shutdownAfterJobFinishes": True}
    (app,) = imported(thing("RayJob", spec=spec), flags=(*NODES, "--duration", "1m")).apps
    assert lives(app) == {"headgroup": (None, 0, 60_000, None), "gpu": (None, 0, None, "headgroup")}


def test_the_containers_that_kuberay_adds(imported):
    spec = ray() | {"enableInTreeAutoscaling": True, "autoscalerOptions": {"resources": {"limits": {"cpu": "1"}}}}
    assert sizes(imported(thing("RayCluster", spec=spec)).apps[0]) == {
        "headgroup": (1, {"vcore": 3000, "pods": 1}),
        "gpu": (6, size(1000, 256 * MI)),  # The memory is that of the container that waits for the head.
    }
