"""Apache Kafka in KRaft mode, run from its Maven jars."""

import json
import re
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from deploy.services.processes import LOOPBACK, Process, ServiceError, cache_folder, free_ports, run

_RECIPE = Path(__file__).resolve().parent.parent / "kafka"
_OLDEST_JAVA = 17


def missing() -> list[str]:
    """What this machine lacks to run Kafka, each with a way to get it."""
    lacking = []
    if _java_version() < _OLDEST_JAVA:
        lacking.append(
            f"Java {_OLDEST_JAVA}+ (apt-get install default-jre-headless, or brew install openjdk)"
        )
    if not _jar_folder().is_dir() and not shutil.which("mvn"):
        lacking.append("Maven, to fetch Kafka (apt-get install maven, or brew install maven)")
    return lacking


class Kafka:
    """`nodes` brokers, each also a controller. Opened on a used folder, it keeps its ports and data.

    `settings` are broker properties, which replace the defaults here.
    """

    def __init__(
        self,
        folder: Path,
        *,
        nodes: int = 1,
        detach: bool = False,
        settings: Mapping[str, object] | None = None,
        format_arguments: Sequence[str] = (),
    ) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        plan_file = folder / "plan.json"
        if not plan_file.exists():
            ports = free_ports(2 * nodes)
            # A cluster id is 16 bytes in URL-safe base64; a leading dash would read as an option.
            plan = {"id": "A" + secrets.token_urlsafe(16)[1:], "ports": [ports[:nodes], ports[nodes:]]}
            plan_file.write_text(json.dumps(plan))
        plan = json.loads(plan_file.read_text())
        self._cluster_id: str = plan["id"]
        self._overrides = settings or {}
        self._format_arguments = format_arguments
        self.nodes = [
            Node(folder / f"node-{number}", number, port, controller_port, detach=detach)
            for number, (port, controller_port) in enumerate(zip(*plan["ports"], strict=True), start=1)
        ]

    @property
    def url(self) -> str:
        return "kafka://" + ",".join(f"{LOOPBACK}:{node.port}" for node in self.nodes)

    def start(self) -> None:
        """Start the nodes that are not running, and wait for them."""
        stopped = [node for node in self.nodes if not node.process.running]
        # No node is ready before a majority is up, so all are launched before any is awaited.
        for node in stopped:
            node.launch(self._cluster_id, self.nodes, self._overrides, self._format_arguments)
        for node in stopped:
            node.wait_until_ready()

    def stop(self) -> None:
        for node in self.nodes:
            # The last nodes have no quorum left to hand over to, and would wait minutes for one.
            node.process.stop(timeout=10)


class Node:
    def __init__(self, folder: Path, number: int, port: int, controller_port: int, *, detach: bool) -> None:
        folder.mkdir(exist_ok=True)
        self.number = number
        self.port = port
        self.controller_port = controller_port
        self.segments = folder / "data"
        self.process = Process(f"Kafka node {number}", folder, detach=detach)
        self._folder = folder

    def launch(
        self,
        cluster_id: str,
        quorum: list["Node"],
        overrides: Mapping[str, object],
        format_arguments: Sequence[str],
    ) -> None:
        settings = "server.properties"
        properties = {**self.settings(quorum), **overrides}
        (self._folder / settings).write_text(
            "".join(f"{name}={value}\n" for name, value in properties.items())
        )
        java = java_command()
        if not (self.segments / "meta.properties").exists():
            formatter = ["kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", settings]
            run("format Kafka's storage", [*java, *formatter, *format_arguments], cwd=self._folder)
        self.process.launch([*java, "kafka.Kafka", settings], cwd=self._folder)

    def wait_until_ready(self) -> None:
        self.process.wait_until(lambda: "Kafka Server started" in self.process.output(), timeout=120)

    def settings(self, quorum: list["Node"]) -> dict[str, object]:
        clients = f"PLAINTEXT://{LOOPBACK}:{self.port}"
        replicas = min(3, len(quorum))
        return {
            "process.roles": "broker,controller",
            "node.id": self.number,
            "controller.quorum.voters": ",".join(
                f"{node.number}@{LOOPBACK}:{node.controller_port}" for node in quorum
            ),
            "listeners": f"{clients},CONTROLLER://{LOOPBACK}:{self.controller_port}",
            "advertised.listeners": clients,
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": self.segments.name,
            "offsets.topic.replication.factor": replicas,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": replicas // 2 + 1,
            "group.initial.rebalance.delay.ms": 0,
            # An idle quorum would otherwise write, flush and replicate an empty record twice a second.
            "metadata.max.idle.interval.ms": 0,
            "num.io.threads": 4,
            "num.network.threads": 2,
            "log.cleaner.dedupe.buffer.size": 8 * 1024 * 1024,
        }


def java_command() -> list[str]:
    """Runs a class from Kafka's jars, tuned to start soon and to leave a small machine's cores free."""
    return [
        "java",
        "-Xms192m",
        "-Xmx512m",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-XX:-UsePerfData",
        "-XX:+UnlockDiagnosticVMOptions",
        "-XX:-BytecodeVerificationRemote",
        "-Djava.net.preferIPv4Stack=true",
        f"-Dlog4j2.configurationFile={(_RECIPE / 'log4j2.properties').as_uri()}",
        f"--class-path={_fetch_jars() / '*'}",
    ]


def _java_version() -> int:
    if not shutil.which("java"):
        return 0
    answer = subprocess.run(["java", "-version"], capture_output=True, text=True).stderr
    found = re.search(r'version "(\d+)', answer)
    return int(found[1]) if found else 0


def _jar_folder() -> Path:
    return cache_folder("kafka", (_RECIPE / "pom.xml").read_bytes())


def _fetch_jars() -> Path:
    folder = _jar_folder()
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        shutil.copy(_RECIPE / "pom.xml", scratch)
        copy = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=jars"]
        run("fetch Kafka with Maven", ["mvn", "--batch-mode", "--quiet", *copy], cwd=scratch, timeout=900)
        try:
            Path(scratch, "jars").rename(folder)
        except OSError as error:
            if not folder.is_dir():  # Otherwise another run fetched them first.
                raise ServiceError(f"could not keep Kafka's jars: {error}") from None
    return folder
