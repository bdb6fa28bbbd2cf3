"""What needs a broker of its own: TLS and SASL, and a broker that freezes or dies."""

import os
import signal
from contextlib import closing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace

import httpx
import pytest
from aiokafka.admin import NewTopic
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import mnemolog
from deploy.services import kafka
from deploy.services.processes import LOOPBACK, free_ports
from mnemolog.interfaces.cli import serve
from tests import services
from tests.cluster.support import children_of, eventually, has_ended, open_ledger, open_log, texts, working
from tests.serving import serving

PASSWORD = "correct-horse"


def write_identity(folder, name):
    """A certificate for the loopback address that is its own authority, and its key."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / f"{name}.crt").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(private)
    (folder / f"{name}.pem").write_bytes(private + certificate.public_bytes(pem))


@pytest.fixture(scope="module")
def starter(require, tmp_path_factory):
    """Starts a broker that listens in plain text, with SASL over TLS, and with TLS for known clients."""
    require(services.missing_locally())
    folder = tmp_path_factory.mktemp("broker")
    for name in ("broker", "client"):
        write_identity(folder, name)
    (folder / "password").write_text(PASSWORD + "\n")
    sasl, mutual = free_ports(2)
    secured = f"SASL_SSL://{LOOPBACK}:{sasl},SSL://{LOOPBACK}:{mutual}"
    login = "org.apache.kafka.common.security"
    usual = kafka.Kafka(folder / "kafka").nodes[0]
    base = usual.settings([usual])
    protocols = base["listener.security.protocol.map"]
    overrides = {
        "listeners": f"{base['listeners']},{secured}",
        "advertised.listeners": f"{base['advertised.listeners']},{secured}",
        "listener.security.protocol.map": f"{protocols},SASL_SSL:SASL_SSL,SSL:SSL",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "client.crt",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{login}.scram.ScramLoginModule required;"
        ),
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{login}.plain.PlainLoginModule required user_ada="{PASSWORD}";'
        ),
    }

    user = ["--add-scram", f"SCRAM-SHA-512=[name=ada,password={PASSWORD}]"]
    own = kafka.Kafka(folder / "kafka", settings=overrides, format_arguments=user)
    process = own.nodes[0].process
    urls = {"url": own.url, "sasl": f"kafka://{LOOPBACK}:{sasl}", "mutual": f"kafka://{LOOPBACK}:{mutual}"}

    def start():
        own.start()
        return SimpleNamespace(folder=folder, process=process, **urls)

    yield start
    process.kill()


@pytest.fixture
def broker(starter):
    return starter()


@pytest.fixture
def cluster(broker, servers, tmp_path):
    """On the shared PostgreSQL, whose broker is asked to delete a topic that it never had."""
    with closing(services.Cluster(servers, tmp_path)) as cluster:
        cluster.url = f"{broker.url}/{cluster.topic}"
        yield cluster


@pytest.fixture
def configure(broker, monkeypatch):
    def configure(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(
                f"MNEMOLOG_KAFKA_{name}", str(broker.folder / value if "FILE" in name else value)
            )

    return configure


SCRAM = {"CA_FILE": "broker.crt", "USERNAME": "ada", "PASSWORD_FILE": "password"}
MUTUAL = {"CA_FILE": "broker.crt", "CERT_FILE": "client.crt", "KEY_FILE": "client.key"}


@pytest.mark.parametrize(("listener", "variables"), [("sasl", SCRAM), ("mutual", MUTUAL)])
def test_a_writer_a_worker_and_a_rebuild_all_connect_securely(
    broker, cluster, configure, listener, variables
):
    configure(**variables)
    cluster.url = f"{getattr(broker, listener)}/{cluster.topic}"
    with working(cluster), open_ledger(cluster) as ledger:
        ledger.remember("Over TLS")
        assert ledger.rebuild().position == 1
        assert texts(ledger) == ["Over TLS"]


def test_sasl_plain_is_accepted_too(broker, configure):
    configure(**SCRAM, SASL_MECHANISM="plain")
    with open_log(SimpleNamespace(url=f"{broker.sasl}/absent")) as log:
        assert log.count_partitions() == 0


@pytest.mark.parametrize(
    ("listener", "variables", "cause"),
    [
        ("sasl", {"CA_FILE": "broker.crt", "USERNAME": "ada", "PASSWORD": "wrong-horse"}, "name or password"),
        ("sasl", SCRAM | {"SASL_MECHANISM": "SCRAM-SHA-256"}, "does not offer SASL with SCRAM-SHA-256"),
        ("sasl", SCRAM | {"CA_FILE": "client.crt"}, "certificate is not trusted"),
        ("sasl", {"CA_FILE": "broker.crt"}, "settings for TLS or SASL"),
        ("sasl", {}, "settings for TLS or SASL"),
        ("mutual", {"CA_FILE": "broker.crt"}, "settings for TLS or SASL"),
        ("url", {"TLS": "true"}, "settings for TLS or SASL"),
    ],
)
def test_a_connection_that_is_turned_away_says_why(broker, configure, listener, variables, cause):
    configure(**variables)
    with (
        open_log(SimpleNamespace(url=getattr(broker, listener))) as log,
        pytest.raises(mnemolog.Unavailable, match=cause) as refusal,
    ):
        log.send(0, b"a")
    assert "horse" not in str(refusal.value)


def test_a_send_to_a_frozen_broker_is_of_unknown_outcome_and_later_sends_work(broker):
    with open_log(broker) as patient, open_log(broker, timeout=3) as client:
        patient.ensure_topic(partitions=1)
        patient.send(0, b"first")
        client.send(0, b"before")
        broker.process.send(signal.SIGSTOP)
        try:
            os.waitpid(broker.process.pid, os.WUNTRACED)  # Its threads go on until one has taken the signal.
            with pytest.raises(mnemolog.OutcomeUnknown):
                client.send(0, b"during")
        finally:
            broker.process.send(signal.SIGCONT)
        patient.end_offset(0)
        offset = client.send(0, b"after")
        assert list(patient.read(0, offset, offset + 1)) == [(offset, b"after")]


def test_with_the_broker_dead_a_new_server_reads_and_writes_and_context_fail(broker, cluster):
    with working(cluster), open_ledger(cluster) as ledger:
        ledger.remember("Still readable")
        token = ledger.add_actor("reader", role="agent").token
    broker.process.kill()

    with (
        open_ledger(cluster) as store,
        serving(store) as server,
        mnemolog.open(server.url, token=token) as remote,
    ):
        assert serve._first_token(store, may_show=True) is None
        assert httpx.get(f"{server.url}/readyz").status_code == 200
        assert "mnemolog_timer_delay_seconds" in httpx.get(f"{server.url}/metrics").text
        assert [memory.text for memory in remote.recall("readable")] == ["Still readable"]
        assert remote.status().lag is None
        for call in (remote.remember, remote.context):
            with pytest.raises(mnemolog.Unavailable, match="cannot connect"):
                call("readable")


def test_stream_processors_end_with_their_worker_though_the_broker_is_dead(broker, cluster):
    worker = cluster.start_worker(environment={"MNEMOLOG_WORKER_ONLY": "", "MNEMOLOG_EMBEDDER": "none"})
    worker.wait_until(lambda: "processors assigned" in worker.output(), timeout=120)
    [processors] = children_of(worker.pid)
    broker.process.kill()
    worker.kill()
    eventually(lambda: has_ended(processors))


def test_a_replicated_topic_that_acknowledges_one_copy_is_refused(require, tmp_path):
    require(services.missing_locally())
    pair = kafka.Kafka(tmp_path, nodes=2)
    try:
        pair.start()
        settings = {"retention.ms": "-1", "min.insync.replicas": "1"}
        servers = services.Servers(pair.url, "", None, None)
        servers.admin(lambda admin: admin.create_topics([NewTopic("risky", 1, 2, topic_configs=settings)]))
        with (
            open_log(SimpleNamespace(url=f"{pair.url}/risky")) as log,
            pytest.raises(mnemolog.Invalid, match=r"only one broker has.*min\.insync\.replicas=2"),
        ):
            log.ensure_topic(partitions=1)
    finally:
        for node in pair.nodes:
            node.process.kill()
