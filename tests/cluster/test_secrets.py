import pytest
import sqlalchemy as sa
from click.testing import CliRunner

import mnemolog
from mnemolog.interfaces.cli import main
from mnemolog.storage.environment import setting
from mnemolog.storage.kafka.security import KafkaSecurity


@pytest.fixture
def secret(tmp_path, monkeypatch):
    def put_in_a_file(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        monkeypatch.setenv(f"MNEMOLOG_{name}_FILE", str(tmp_path / name))

    return put_in_a_file


def test_a_token_comes_from_a_file(tmp_path, secret, monkeypatch):
    with mnemolog.open(tmp_path / "memory", embedder="none") as ledger:
        secret("TOKEN", ledger.add_actor("scout", role="agent").token + "\r\n")
    monkeypatch.setenv("MNEMOLOG_LEDGER", str(tmp_path / "memory"))
    with mnemolog.open(embedder="none") as ledger:
        assert ledger.whoami().name == "scout"
    assert "scout" in CliRunner().invoke(main, ["whoami"]).stdout


def test_a_databases_url_and_password_come_from_files(cluster, secret):
    url = sa.make_url(cluster.database)
    secret("DATABASE", url._replace(password=None).render_as_string(False))
    with pytest.raises(mnemolog.Unavailable, match="password"):
        mnemolog.open(cluster.url, embedder="none")
    secret("DATABASE_PASSWORD", url.password + "\n")
    with mnemolog.open(cluster.url, space="secrets", embedder="none") as ledger:
        assert ledger.remember("Connected").status == "active"


@pytest.mark.parametrize(
    "content", [b"", b"\n", b"two\nlines", b"\xff", b"a\0", b"x" * 100_000], ids=range(6)
)
def test_a_file_that_is_not_one_line_of_text_is_refused(secret, content):
    secret("KAFKA_PASSWORD", content)
    with pytest.raises(mnemolog.Invalid, match="MNEMOLOG_KAFKA_PASSWORD_FILE names must hold one line"):
        setting("KAFKA_PASSWORD")


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"PASSWORD": "hunter2", "PASSWORD_FILE": "any"}, "not both"),
        ({"PASSWORD_FILE": "hunter2"}, "No such file"),
        ({"PASSWORD": "hunter2"}, "SASL needs both"),
        (
            {"USERNAME": "ada", "PASSWORD": "hunter2", "SASL_MECHANISM": "GSSAPI"},
            "SASL_MECHANISM: .*'SCRAM-SHA-512'",
        ),
        ({"TLS": "maybe"}, "MNEMOLOG_KAFKA_TLS: .*boolean"),
        ({"CA_FILE": __file__}, "not valid, unencrypted PEM"),
        ({"CERT_FILE": "absent"}, "No such file"),
        ({"KEY_FILE": "alone"}, "needs MNEMOLOG_KAFKA_CERT_FILE"),
    ],
)
def test_bad_settings_are_named_and_no_secret_is_quoted(monkeypatch, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(f"MNEMOLOG_KAFKA_{name}", value)
    with pytest.raises(mnemolog.Invalid, match=cause) as refusal:
        KafkaSecurity.from_environment()
    assert "hunter2" not in str(refusal.value)
