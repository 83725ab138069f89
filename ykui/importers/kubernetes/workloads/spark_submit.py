"""The spark-submit commands in a shell script, or a file of Spark's properties. Nothing in them is run."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePath

from yksched.errors import InputError, Problem
from yksched.files import MIB
from yksched.reading.items import Item
from ykui.importers.kubernetes.cluster import Cluster
from ykui.importers.kubernetes.pods import Pods
from ykui.importers.kubernetes.workloads.spark import SparkConf, Submission
from ykui.importers.notes import ALL_RESULTS, COST, WAITS, Notes
from ykui.importers.sources import InputFile
from ykui.kubernetes.objects import Manifest

KIND = "spark-submit"  # Each job is read as if it were a Kubernetes object of this kind.

_LARGEST_SCRIPT = MIB
# A quick first test, for the command or for a line that starts with "spark.". The byte \xbf ends a byte order mark.
_SPARK_WORDS = re.compile(rb"spark-submit|(?:^|[\r\n\xbf])\s{0,99}spark\.")
# The word spark-submit outside a comment, followed by an option, a variable, a quote or a backslash.
_COMMAND = re.compile(r"^[^#\n]*?(?<![\w.-])spark-submit[\"']?(?=[ \t]+[-\\$\"]|\\)", re.MULTILINE)
_PROPERTY = re.compile(r"spark\.[\w.]+[ \t=:]")
# A key that shows the file to be a Kubernetes object or a queue config, even if it mentions spark-submit.
_MANIFEST = re.compile(r"^[\s{-]*\"?(apiVersion|partitions)\"?[ \t]*:", re.MULTILINE)
# A word of the shell: quoted parts, escaped characters and plain ones, with no space between them.
_WORD = re.compile(r"""(?:[ \t]|\\\n)*((?:'[^']*'|"(?:\\.|[^"\\])*"|\\[^\n]|[^\s'"\\;|&])+)""", re.DOTALL)

# The options of spark-submit that are another way to give a property.
_OPTIONS = {
    "--name": "spark.app.name",
    "--master": "spark.master",
    "--deploy-mode": "spark.submit.deployMode",
    "--driver-memory": "spark.driver.memory",
    "--driver-cores": "spark.driver.cores",
    "--executor-memory": "spark.executor.memory",
    "--executor-cores": "spark.executor.cores",
    "--num-executors": "spark.executor.instances",
}
_OPTIONS_WITHOUT_A_VALUE = ("--verbose", "-v", "--supervise", "--load-spark-defaults")
_HARMLESS_OPTIONS = (
    *("--class", "--jars", "--packages", "--exclude-packages", "--repositories", "--py-files", "--files"),
    *("--archives", "--driver-java-options", "--driver-library-path", "--driver-class-path", "--proxy-user"),
    *("--principal", "--keytab"),
)
_LANGUAGES = {".py": "Python", ".r": "R"}


def submissions_in(source: InputFile, notes: Notes) -> list[Manifest]:
    """The jobs of a script or of a properties file. There are none in any other source."""
    if source.is_json or source.in_folder or len(source.data) > _LARGEST_SCRIPT or not _SPARK_WORDS.search(source.data):
        return []
    text = re.sub(r"\r\n?", "\n", source.data.decode("utf-8-sig", "replace"))
    if _MANIFEST.search(text):
        return []
    commands = [_read_command(source, text, match.end(), notes) for match in _COMMAND.finditer(text)]
    if commands or not _is_properties(text):
        return commands
    return [_read_properties(source, text, notes)]


def _is_properties(text: str) -> bool:
    """Whether the first line that is neither empty nor a comment sets a property of Spark."""
    lines = (line.strip() for line in text.splitlines())
    first = next((line for line in lines if line and line[0] not in "#!"), "")
    return _PROPERTY.match(first) is not None


def _read_properties(source: InputFile, text: str, notes: Notes) -> Manifest:
    import javaproperties

    try:
        properties = {key: value.strip() for key, value in javaproperties.loads(text).items()}
    except ValueError as error:
        raise InputError(Problem(source.name, f"not a valid properties file: {error}")) from None
    properties.setdefault("spark.submit.deployMode", "cluster")
    notes.assume(
        "A properties file is for a job in Java or Scala, in cluster mode unless it says otherwise",
        touches=WAITS + COST,
    )
    return _manifest(source, source.name, properties, "Java")


def _read_command(source: InputFile, text: str, start: int, notes: Notes) -> Manifest:
    """`start` is the position just after the word spark-submit."""
    line = text.count("\n", 0, start) + 1
    place = f"{source.name}:{line}"
    words = _words(text, start, place)
    properties: dict[str, str] = {}
    from_options: dict[str, str] = {}
    program = ""
    for word in words:
        if word in _OPTIONS_WITHOUT_A_VALUE:
            continue
        if word.startswith("$") and not PurePath(word).suffix:
            notes.omit("Shell variables in a spark-submit command", word)
            continue
        if not word.startswith("-"):
            program = word  # What follows are the program's own arguments.
            break
        option, equals, value = word.partition("=")
        if not equals:
            value = next(words, "")
        if option in ("--conf", "-c"):
            key, _, value = value.partition("=")
            properties[key] = value
        elif option in _OPTIONS:
            from_options[_OPTIONS[option]] = value
        elif option not in _HARMLESS_OPTIONS:
            notes.omit("Options of spark-submit that ykui does not read", option)
    if not program:
        raise InputError(Problem(place, "the spark-submit command names no program; is a \\ missing at a line's end?"))
    language = _LANGUAGES.get(PurePath(program).suffix.lower(), "Java")
    return _manifest(source, place, properties | from_options, language)


def _words(text: str, position: int, place: str) -> Iterator[str]:
    """The words from here to the end of the command."""
    while match := _WORD.match(text, position):
        position = match.end()
        if match[1].startswith("#"):
            return
        if text[position : position + 1] in ("'", '"'):
            raise InputError(Problem(place, "a quote in the spark-submit command is not closed"))
        yield from shlex.split(match[1].replace("\\\n", ""))


def _manifest(source: InputFile, place: str, properties: dict[str, str], language: str) -> Manifest:
    """The job as an object whose `spec` has the properties, and whose `item` has the language."""
    spec = Item.of(properties, place)
    name = spec["spark.app.name"].text("spark").strip()
    return Manifest(
        group="",
        kind=KIND,
        name=spec["spark.app.name"].holding(name).name(),
        namespace=spec["spark.kubernetes.namespace"].text("default"),
        title=f"{KIND} {name}",
        item=spec.holding({"language": language}),
        metadata=spec.holding(None),
        spec=spec,
        arrival=source.arrival,
    )


def read_submission(cluster: Cluster, job: Manifest) -> Iterator[Pods]:
    """In client mode, which is Spark's default, there is no driver pod."""
    conf = SparkConf(job.spec.entries(), job.spec)
    for key, value in job.spec.texts().items():
        if "$" in value and re.search(r"kubernetes\.(.*(label|annotation|selector)\.|namespace|.*scheduler)", key):
            cluster.notes.assume("A shell variable stands as it is typed", f"{key} of {job.title}", touches=ALL_RESULTS)
    if conf["master"].text().startswith(("yarn", "local", "spark://")):
        cluster.notes.assume("These are submitted to Kubernetes, although their master is another", job.title)
    has_driver = conf["submit.deployMode"].choice("client", "cluster") == "cluster"
    # Executors learn of the language from the steps that make the driver's pod. Without those they are sized for Java.
    submission = Submission(cluster, job, conf, job.item["language"].text() if has_driver else "Java")
    no_template = job.spec.holding(None)
    driver = submission.template("driver", no_template) if has_driver else None
    return submission.pods(driver, submission.template("executor", no_template))
