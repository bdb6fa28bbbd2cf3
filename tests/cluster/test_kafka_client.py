import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from mnemolog.events.errors import Corrupt, Invalid, TooLarge, Unavailable
from mnemolog.storage.kafka.client import MAX_RECORD_BYTES, KafkaAddress, KafkaClient


def connect(url, timeout=30):
    return closing(KafkaClient(KafkaAddress.parse(url), timeout))


@pytest.fixture
def client(new_cluster):
    with connect(new_cluster().url) as client:
        client.ensure_topic(partitions=2)
        yield client


@pytest.mark.parametrize(
    ("url", "hosts", "topic"),
    [
        ("kafka://host:9092", ("host:9092",), "mnemolog"),
        ("kafka://host/", ("host:9092",), "mnemolog"),
        ("kafka://a:1,[::1]:2/team.memory", ("a:1", "[::1]:2"), "team.memory"),
    ],
)
def test_an_address_names_servers_and_a_topic(url, hosts, topic):
    assert KafkaAddress.parse(url) == KafkaAddress(hosts, topic)


@pytest.mark.parametrize(
    "url",
    [
        "host:1",
        "kafka://",
        "kafka://a:x",
        "kafka://a:0",
        "kafka://a,",
        "kafka://a/b/c",
        "kafka://me:secret@a",
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(url):
    with pytest.raises(Invalid, match="not a Kafka address") as refusal:
        KafkaAddress.parse(url)
    assert "secret" not in str(refusal.value)


def test_records_are_read_back_by_offset(client):
    assert [client.send(1, value) for value in (b"a", b"b", b"", b"d")] == [0, 1, 2, 3]
    assert list(client.read(1, 1, 3)) == [(1, b"b"), (2, b"")]
    assert (client.partitions(), client.end_offset(0), client.end_offset(1)) == (2, 0, 4)


def test_the_largest_record_passes_and_a_larger_one_is_refused(client):
    largest = bytes(MAX_RECORD_BYTES)
    for _ in range(3):
        client.send(0, largest)
    with pytest.raises(TooLarge):
        client.send(0, largest + b"!")
    assert [value == largest for _, value in client.read(0, 0, client.end_offset(0))] == [True] * 3


def test_threads_share_a_client(client):
    values = [str(number).encode() for number in range(200)]
    with ThreadPoolExecutor(8) as pool:
        offsets = list(pool.map(lambda value: client.send(0, value), values))
    assert dict(client.read(0, 0, 200)) == dict(zip(offsets, values, strict=True))


def test_reading_what_the_topic_does_not_hold_is_corrupt(client, servers):
    for value in (b"a", b"b"):
        client.send(0, value)
    first = {TopicPartition(client.address.topic, 0): RecordsToDelete(before_offset=1)}
    servers.admin(lambda admin: admin.delete_records(first))
    with pytest.raises(Corrupt, match="offset 0 of partition 0"):
        list(client.read(0, 0, 2))
    with pytest.raises(Corrupt, match="offset 2 of partition 0"):
        list(client.read(0, 1, 3))


def test_a_missing_topic_says_to_start_a_worker(new_cluster):
    with connect(new_cluster().url) as client, pytest.raises(Unavailable, match="start `mnemolog worker`"):
        client.send(0, b"a")


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_a_broker_that_never_answered_is_unavailable(listening):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        with connect(f"kafka://127.0.0.1:{ours.getsockname()[1]}", 0.3) as client, pytest.raises(Unavailable):
            client.send(0, b"a")


def test_an_open_client_lets_the_interpreter_exit_quietly(client):
    script = """
import sys
from mnemolog.storage.kafka.client import KafkaAddress, KafkaClient
client = KafkaClient(KafkaAddress.parse(sys.argv[1]), 30)
client.send(0, b"a"), client.send(0, b"b")
unfinished = client.read(0, 0, 2)
print(next(unfinished))
"""
    ran = subprocess.run([sys.executable, "-c", script, str(client.address)], capture_output=True, timeout=60)
    assert (ran.returncode, ran.stdout.strip(), ran.stderr) == (0, b"(0, b'a')", b"")
