"""Why an app was rejected, or did not get the queue that it asked for.

A job's `admission` is the scheduler's verdict on the app: the `queue` that it got, or a `refusal`.
It is None until the app has been submitted.
"""

from attrs import evolve

from yksched.cluster.jobs import Job
from yksched.explain import findings
from yksched.explain.findings import OtherQueue


def rejection_of(job: Job) -> findings.Rejected:
    """The finding for an app that the scheduler has rejected."""
    assert job.admission is not None
    submission = job.submission(first=True)  # What the scheduler was told when the app first came, its gang included.
    finding = findings.Rejected(admission=job.admission, user=submission.user, groups=submission.groups)
    if submission.gang:
        return evolve(finding, gang_total=submission.gang.total)
    return finding


def other_queue_of(job: Job) -> OtherQueue | None:
    """None unless the app asked for one queue and was placed in another."""
    admission, asked = job.admission, job.spec.queue
    if admission is None or admission.refusal or not admission.answers or not asked:
        return None
    # `answers` has the answer of each placement rule that was asked. The last one placed the app.
    rule = admission.answers[-1].rule
    if rule is not None and rule.name.lower() == "provided":  # This rule uses the queue that was asked for.
        return None
    if admission.queue in (asked.lower(), f"root.{asked.lower()}"):
        return None
    return OtherQueue(asked=asked, placed=admission.queue)
