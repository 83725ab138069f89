"""The driver and the executors that Spark makes of its properties and two pod templates.

The readers of both operators, of spark-submit and of event logs all use it. A `role` is driver or executor.
A `Pods` is a group of like pods for the scenario, and `changed` gives a changed copy. A `Template` is a pod template,
and its `needs` has the containers.
"""

from collections.abc import Iterator

from attrs import evolve, frozen

from ykui.importers.items import Item
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.manifest import Manifest
from ykui.importers.kubernetes.pods.making import Pods, make_pods
from ykui.importers.kubernetes.pods.requests import Container
from ykui.importers.kubernetes.pods.template import Template, read_partial_template
from ykui.importers.kubernetes.shim.identity import SPARK_APP_ID
from ykui.importers.kubernetes.spark.conf import SparkConf
from ykui.importers.kubernetes.workloads import NO_AUTOSCALING


@frozen
class Submission:
    """One Spark job. `owner` is the object that describes it, and its `language` is Java, Scala, Python or R.

    `conf` has its properties, whose names are written without the "spark." at their start.
    """

    cluster: Cluster
    owner: Manifest
    conf: SparkConf
    language: str

    def template(self, role: str, given: Item) -> Template:
        """What Spark makes of the user's template, which may be absent. Spark's own container comes first in it."""
        conf = self.conf
        template = read_partial_template(given, self.cluster.notes, self.owner.title)
        template = template.with_labels(conf.under(f"kubernetes.{role}.label"))
        # SPARK_APP_ID stands for the job's id. apps/grouping.py replaces it with the owner's name.
        template = template.with_labels({"spark-app-selector": SPARK_APP_ID, "spark-role": role})
        template = template.with_annotations(conf.under(f"kubernetes.{role}.annotation"))
        template = template.with_selector(conf.under("kubernetes.node.selector"))
        template = template.with_selector(conf.under(f"kubernetes.{role}.node.selector"))
        scheduler = conf[f"kubernetes.{role}.scheduler.name"] or conf["kubernetes.scheduler.name"]
        return evolve(
            template,
            scheduler=scheduler.text(template.scheduler),
            needs=evolve(template.needs, containers=self._containers(role, template.needs.containers)),
        )

    def _containers(self, role: str, given: tuple[Container, ...]) -> tuple[Container, ...]:
        """The pod's containers, with Spark's own first.

        Spark uses the container that podTemplateContainerName names, or else the first one.
        Spark's request overrides that container's request. Types that Spark does not set, such as GPUs, are kept.
        """
        wanted = self.conf[f"kubernetes.{role}.podTemplateContainerName"].text()
        main = next((each for each in given if each.name == wanted), None)
        main = main or next(iter(given), Container(wanted))
        others = [each for each in given if each is not main]
        return evolve(main, request=main.request | self.conf.request(role, self.language)), *others

    def pods(self, driver: Template | None, executor: Template) -> Iterator[Pods]:
        """The job's pods. The executors arrive after the driver has started, and the driver runs until they end.

        `driver` is None in client mode, where the driver runs outside the cluster.
        An executor runs for the time that --duration gives. If it is lost, it is created again (`restart`).
        """
        cluster = self.cluster
        count = self.conf.first_executors()
        self._report_the_rest()
        executors = make_pods(cluster, self.owner, executor, "executor", count)
        executors = executors.changed(duration=cluster.duration, restart=True)
        if driver is None:
            cluster.notes.omit("The driver of a job in client mode, which Spark does not make a pod", self.owner.name)
            yield executors
            return
        driver_pod = make_pods(cluster, self.owner, driver, "driver").changed(originator=True)
        if not count:
            yield driver_pod.changed(duration=cluster.duration)
            return
        remark = "Executors arrive as soon as their driver starts, and the driver ends with them"
        cluster.notes.assume(remark, self.owner.title)
        yield driver_pod.changed(until="executor")
        yield executors.changed(after="driver")

    def _report_the_rest(self) -> None:
        notes = self.cluster.notes
        if self.conf.is_dynamic:
            notes.omit(NO_AUTOSCALING, self.owner.title)
        for key in self.conf.unread():
            if ".volumes.persistentVolumeClaim." in key:
                notes.omit("Volumes and their zones", self.owner.title)
            else:
                notes.omit(f"The property {key}, which ykui does not read", self.owner.title)
