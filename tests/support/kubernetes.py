"""A stand-in for Kubernetes' API server, on loopback. It lists and watches, and fails as a test asks."""

import json
import time
from urllib.parse import parse_qsl, urlsplit

from tests.support.server import Server

PODS = "/api/v1/pods"
NODES = "/api/v1/nodes"
CLASSES = "/apis/scheduling.k8s.io/v1/priorityclasses"
TOLERATION = {"key": "spot", "operator": "Exists"}


def kubeconfig(server, cluster=None, user=None):
    return {
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": {"server": server.url} | (cluster or {})}],
        "users": [{"name": "test", "user": user or {"token": "a-token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }


def status(code, reason):
    return {
        "kind": "Status",
        "apiVersion": "v1",
        "status": "Failure",
        "code": code,
        "reason": reason,
        "message": reason,
    }


def refusing(code, reason):
    body = json.dumps(status(code, reason)).encode()
    return lambda handler: handler.answer(code, body, Content_Type="application/json")


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class ApiServer(Server):
    """`faults` maps a path to a route that answers in its place. Setting one also cuts that path's open watch."""

    def __init__(self, tls=None):
        super().__init__(second=0, tls=tls)
        self.routes["*"] = self._route
        self.faults = {}
        self.objects = {PODS: {}, NODES: {}, CLASSES: {}}
        self.objects_in_a_page = 500
        self.oldest_version = 0  # A watch from before it gets 410 Gone.
        self._changes = []  # The version of each is its place here, counted from 1.
        self._is_running = True

    def __exit__(self, *_):
        self._is_running = False
        super().__exit__()

    @property
    def version(self):
        return len(self._changes)

    def put(self, path, manifest):
        name = manifest["metadata"]["name"]
        kind = "MODIFIED" if name in self.objects[path] else "ADDED"
        self.objects[path][name] = manifest
        self._announce(path, kind, manifest)

    def delete(self, path, name):
        self._announce(path, "DELETED", self.objects[path].pop(name))

    def bookmark(self, path):
        self._announce(path, "BOOKMARK", {"metadata": {}})

    def _announce(self, path, kind, manifest):
        metadata = manifest["metadata"] | {"resourceVersion": str(self.version + 1)}
        self._changes.append((path, {"type": kind, "object": manifest | {"metadata": metadata}}))

    def mirror(self, night):
        """Holds what the shim of this night holds now, and gives each pod a toleration, which no dump has."""
        cache = json.loads(night.recorded("/debug/fullstatedump"))["rmDiagnostics"]["cache"]
        pods = [pod | {"tolerations": [TOLERATION]} for pod in cache["pods"].values()]
        pods = [pod for pod in pods if pod["schedulerName"] == "yunikorn"]
        for path, found in ((PODS, pods), (NODES, cache["nodes"].values())):
            manifests = {each["name"]: {"metadata": each} for each in found}
            for name in self.objects[path].keys() - manifests.keys():
                self.delete(path, name)
            for name, manifest in manifests.items():
                if self.objects[path].get(name) != manifest:
                    self.put(path, manifest)

    def queries(self, path, *, watch):
        queries = [dict(parse_qsl(urlsplit(url).query)) for url, _ in self.requests if urlsplit(url).path == path]
        return [query for query in queries if ("watch" in query) == watch]

    def mute(self, handler):
        """A route that begins a watch, and then says nothing."""
        if "watch=" not in handler.path:
            self.serve(handler)
            return
        handler.answer(200)
        while self._is_running:
            time.sleep(0.05)

    def _route(self, handler):
        path = urlsplit(handler.path).path
        if path in self.objects:
            self.faults.get(path, self.serve)(handler)
        else:
            handler.answer(404)

    def serve(self, handler):
        url = urlsplit(handler.path)
        query = dict(parse_qsl(url.query))
        if "watch" in query:
            self._watch(handler, url.path, int(query["resourceVersion"]), float(query["timeoutSeconds"]))
            return
        metadata = {"resourceVersion": str(self.version)}
        items = list(self.objects[url.path].values())
        start = int(query.get("continue", 0))
        end = start + self.objects_in_a_page
        if end < len(items):
            metadata["continue"] = str(end)
        handler.answer(200, _line({"metadata": metadata, "items": items[start:end]}))

    def _watch(self, handler, path, version, seconds):
        handler.answer(200)
        if version < self.oldest_version:
            handler.wfile.write(_line({"type": "ERROR", "object": status(410, "Expired")}))
            return
        deadline = time.monotonic() + seconds
        while self._is_running and time.monotonic() < deadline:
            changes = self._changes[version:]
            if path in self.faults:
                handler.wfile.write(b'{"type": "cut sh')
                return
            version += len(changes)
            handler.wfile.write(b"".join(_line(change) for where, change in changes if where == path))
            time.sleep(0.005)


def _line(data):
    """Like Go, this leaves most characters unescaped."""
    return json.dumps(data, ensure_ascii=False).encode() + b"\n"
