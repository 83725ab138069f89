"""The sizes of EC2's instance types.

A name such as r6i.4xlarge tells the size: 4xlarge is 16 vCPUs, and an r has 8 GiB for each. Only families for which
that holds are listed. Sizes and labels agree with the reference of instance types in Karpenter's manual (August 2026).
"""

import re
from collections.abc import Iterator, Mapping
from functools import cache

from attrs import evolve, frozen

from yksched.files import MIB
from yksched.resources import Resource, nonzero
from yksched.scenario.nodes import NodeType

GPU = "nvidia.com/gpu"
TYPE_LABEL = "node.kubernetes.io/instance-type"
ARCH_LABEL = "kubernetes.io/arch"

# By the name of a family, or else by its first letter.
_GIB_PER_CPU = {"c": 2, "m": 4, "r": 8, "i": 8, "g": 4, "g5g": 2, "g6e": 8, "p": 12}
# The sizes that each family comes in, as vCPUs:pod slots, and then :GPUs if it has any.
_SIZES = {
    "c5 c5d": "2:29 4:58 8:58 16:234 36:234 48:234 72:737 96:737",
    "c5a c5ad m5 m5a m5ad m5d m5dn": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737",
    "m5n r5 r5a r5ad r5b r5d r5dn r5n": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737",
    "m5zn": "2:29 4:58 8:58 12:234 24:234 48:737",
    "c6a m6a r6a": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737 128:737 192:737",
    "c6g c6gd c6gn c7g c7gd c7gn m6g m6gd m7g m7gd r6g r6gd r7g r7gd": "1:8 2:29 4:58 8:58 16:234 32:234 48:234 64:737",
    "c6i c6id m6i m6id r6i r6id": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737 128:737",
    "c6in m6idn m6in r6idn r6in": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737 128:394",
    "c7a m7a r7a": "1:8 2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737 128:737 192:737",
    "c7i m7i r7i": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737 192:737",
    "c7i-flex m7i-flex": "2:29 4:58 8:58 16:234 32:234 48:234 64:737",
    "r7iz": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 128:737",
    "c8a m8a r8a": "1:8 2:59 4:78 8:158 16:314 32:392 48:758 64:1010 96:1010 192:1514",
    "c8g c8gd m8g m8gd r8g r8gd": "1:8 2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:737 192:737",
    "c8i c8id m8i m8id r8i r8id": "2:59 4:118 8:118 16:394 32:492 48:590 64:1010 96:1010 128:1514 192:1514 384:1514",
    "c8i-flex m8i-flex r8i-flex": "2:59 4:118 8:118 16:394 32:492 48:590 64:1010",
    "i3en": "2:29 4:58 8:58 12:58 24:234 48:234 96:737",
    "p4d p4de": "96:737:8",
    "g4dn": "4:29:1 8:29:1 16:29:1 32:58:1 48:234:4 64:58:1",
    "i4g": "2:29 4:58 8:58 16:234 32:234 64:737",
    "i4i": "2:29 4:58 8:58 16:234 32:234 48:234 64:737 96:437 128:737",
    "g5": "4:58:1 8:58:1 16:234:1 32:234:1 48:737:4 64:234:1 96:737:4 192:345:8",
    "g5g": "4:58:1 8:58:1 16:234:1 32:234:1 64:737:2",
    "g6": "4:58:1 8:58:1 16:234:1 32:234:1 48:234:4 64:737:1 96:737:4 192:737:8",
    "g6e": "4:58:1 8:58:1 16:234:1 32:234:1 48:292:4 64:737:1 96:492:4 192:492:8",
}
_SIZE_NAMES = {1: "medium", 2: "large", 4: "xlarge"}  # By vCPUs. Any other size is Nxlarge, for 4 times N vCPUs.
# Linux cannot use all of a machine's memory. This is a fit to nodes that were really started, and is within 3% of them.
# Karpenter's estimate, 7.5%, is a safe bound that it uses only until it has seen a node of the type.
_LOST_MIB = 150
_LOST_SHARE = 0.0375
# The name of a family's GPU, and its memory in MiB.
_GPUS = {
    "g4dn": ("t4", 16384),
    "g5": ("a10g", 22888),
    "g5g": ("t4g", 16384),
    "g6": ("l4", 22888),
    "g6e": ("l40s", 45776),
    "p4d": ("a100", 40960),
    "p4de": ("a100", 81920),
    "p5": ("h100", 81920),
}
# The local disks of each size, as vCPUs:GB.
_LOCAL_DISKS = {
    "c5d": "2:50 4:100 8:200 16:400 36:900 48:1800 72:1800 96:3600",
    "c5ad": "2:75 4:150 8:300 16:600 32:1200 48:1800 64:2400 96:3800",
    "m5ad m5d m5dn r5ad r5d r5dn": "2:75 4:150 8:300 16:600 32:1200 48:1800 64:2400 96:3600",
    "c6gd c7gd c8gd m6gd m7gd m8gd r6gd r7gd r8gd c6id c8id m6id m6idn m8id r6id r6idn r8id": (
        "1:59 2:118 4:237 8:474 16:950 32:1900 48:2850 64:3800 96:5700 128:7600 192:11400 384:22800"
    ),
    "i3en": "2:1250 4:2500 8:5000 12:7500 24:15000 48:30000 96:60000",
    "i4g i4i": "2:468 4:937 8:1875 16:3750 32:7500 48:11250 64:15000 96:22500 128:30000",
    "g4dn": "4:125 8:225 16:225 32:900 48:900 64:900",
    "g5 g6e": "4:250 8:450 16:600 32:900 48:3800 64:1900 96:3800 192:7600",
    "g6": "4:250 8:450 16:600 32:900 48:3760 64:1880 96:3760 192:7520",
    "p4d p4de": "96:8000",
    "p5": "16:3800 192:30400",
}
_WITH_AMD = r"[cmrt][0-9]ad?|g5|g6e?|p5"
_WITHOUT_ENCRYPTION = r"c5d?|[mr]5(a|ad|b|d)?|[cmr]6gd?|g5g|t.*"  # Of traffic between instances.


@frozen
class InstanceType:
    family: str
    size: str
    cpus: int
    memory_mib: int
    pod_slots: int
    gpus: int = 0

    @property
    def name(self) -> str:
        return f"{self.family}.{self.size}"

    @property
    def architecture(self) -> str:
        """A g after the digit, as in m6g, stands for Graviton."""
        return "arm64" if re.match(r"[a-z][0-9]g", self.family) else "amd64"

    @property
    def capacity(self) -> Resource:
        """The whole machine, which is what counts against the limits of a NodePool."""
        return nonzero({"vcore": self.cpus * 1000, "memory": self._usable_mib() * MIB, GPU: self.gpus})

    @property
    def allocatable(self) -> Resource:
        """What is left for pods, after what EKS keeps for the kubelet and for its eviction threshold."""
        # The kubelet gets 255 MiB, and 11 MiB for each pod slot. The eviction threshold is 100 MiB.
        kept_mib = 255 + 11 * self.pod_slots + 100
        # 6% of the first core, 1% of the second, 0.5% of the next two, and 0.25% of the others.
        kept_cpu = 60 + 10 * min(self.cpus - 1, 1) + 5 * max(0, min(self.cpus, 4) - 2) + 5 * max(0, self.cpus - 4) // 2
        left = {"vcore": self.cpus * 1000 - kept_cpu, "memory": (self._usable_mib() - kept_mib) * MIB}
        return self.capacity | left | {"pods": self.pod_slots}

    def node_type(self, more_labels: Mapping[str, str] | None = None) -> NodeType:
        """It has no price yet."""
        node_type = NodeType(self.name, self.allocatable, labels={**self.labels, **(more_labels or {})})
        implied = node_type.whole_machine
        return evolve(node_type, machine={name: size for name, size in self.capacity.items() if size != implied[name]})

    def _usable_mib(self) -> int:
        return round(self.memory_mib * (1 - _LOST_SHARE)) - _LOST_MIB

    @property
    def labels(self) -> dict[str, str]:
        return {
            TYPE_LABEL: self.name,
            ARCH_LABEL: self.architecture,
            "kubernetes.io/os": "linux",
            # Nodes still have the older names too.
            "beta.kubernetes.io/instance-type": self.name,
            "beta.kubernetes.io/arch": self.architecture,
            "beta.kubernetes.io/os": "linux",
        }

    @property
    def traits(self) -> dict[str, str]:
        """What Karpenter also puts in labels, each under a name such as karpenter.k8s.aws/instance-cpu."""
        traits = {
            "category": self.family[0],
            "generation": self.family[1],
            "family": self.family,
            "size": self.size,
            "cpu": str(self.cpus),
            "cpu-manufacturer": self._cpu_maker(),
            "memory": str(self.memory_mib),
            "hypervisor": "nitro",
            "capability-flex": "true" if self.family.endswith("-flex") else "false",
            "encryption-in-transit-supported": "false" if re.fullmatch(_WITHOUT_ENCRYPTION, self.family) else "true",
        }
        if self.family in _local_disks():
            traits["local-nvme"] = _local_disks()[self.family][str(self.cpus)]
        if self.gpus:
            name, memory = _GPUS[self.family]
            traits |= {"gpu-count": str(self.gpus), "gpu-manufacturer": "nvidia"}
            traits |= {"gpu-name": name, "gpu-memory": str(memory)}
        return traits

    def _cpu_maker(self) -> str:
        if self.architecture == "arm64":
            return "aws"
        return "amd" if re.fullmatch(_WITH_AMD, self.family) else "intel"


# These do not follow the naming rule.
_EXCEPTIONS = (
    InstanceType("p5", "4xlarge", cpus=16, memory_mib=256 * 1024, pod_slots=118, gpus=1),
    InstanceType("p5", "48xlarge", cpus=192, memory_mib=2048 * 1024, pod_slots=100, gpus=8),
    *(
        InstanceType(family, size, cpus, memory_gib * 1024, pod_slots)
        for family in ("t3", "t3a", "t4g")
        for size, cpus, memory_gib, pod_slots in (
            ("medium", 2, 4, 17),
            ("large", 2, 8, 35),
            ("xlarge", 4, 16, 58),
            ("2xlarge", 8, 32, 58),
        )
    ),
)


@cache
def instance_types() -> Mapping[str, InstanceType]:
    return {each.name: each for each in (*_by_the_naming_rule(), *_EXCEPTIONS)}


def _by_the_naming_rule() -> Iterator[InstanceType]:
    for families, sizes in _SIZES.items():
        for family in families.split():
            gib_per_cpu = _GIB_PER_CPU.get(family) or _GIB_PER_CPU[family[0]]
            for size in sizes.split():
                cpus, pod_slots, *gpus = map(int, size.split(":"))
                name = _SIZE_NAMES.get(cpus, f"{cpus // 4}xlarge")
                yield InstanceType(family, name, cpus, cpus * gib_per_cpu * 1024, pod_slots, sum(gpus))


@cache
def _local_disks() -> Mapping[str, Mapping[str, str]]:
    """By family, and then by vCPUs."""
    return {
        family: dict(size.split(":") for size in sizes.split())
        for families, sizes in _LOCAL_DISKS.items()
        for family in families.split()
    }
