"""TLS and SASL for every connection to Kafka, from the MNEMOLOG_KAFKA_ variables."""

import ssl
from dataclasses import dataclass, field
from typing import Any, Self

from aiokafka import errors
from aiokafka.conn import create_conn

from mnemolog.events.errors import Invalid
from mnemolog.storage.environment import setting

_MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")
_SWITCH = {"true": True, "1": True, "false": False, "0": False}
_PROBE_MS = 2000


@dataclass(frozen=True)
class KafkaSecurity:
    tls: ssl.SSLContext | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    mechanism: str = _MECHANISMS[0]

    @classmethod
    def from_environment(cls) -> Self:
        tls, username, password = _tls(), setting("KAFKA_USERNAME"), setting("KAFKA_PASSWORD")
        chosen = setting("KAFKA_SASL_MECHANISM")
        if (username or password or chosen) and not (username and password):
            raise Invalid(
                "SASL needs both MNEMOLOG_KAFKA_USERNAME and MNEMOLOG_KAFKA_PASSWORD (or its _FILE)"
            )
        if (mechanism := (chosen or cls.mechanism).upper()) not in _MECHANISMS:
            raise Invalid(f"MNEMOLOG_KAFKA_SASL_MECHANISM must be one of {', '.join(_MECHANISMS)}")
        return cls(tls, username, password, mechanism)

    def options(self) -> dict[str, Any]:
        """For any of aiokafka's clients."""
        transport = "SSL" if self.tls else "PLAINTEXT"
        if not self.username:
            return {"security_protocol": transport, "ssl_context": self.tls}
        return {
            "security_protocol": f"SASL_{transport}",
            "ssl_context": self.tls,
            "sasl_mechanism": self.mechanism,
            "sasl_plain_username": self.username,
            "sasl_plain_password": self.password,
        }

    async def explain(self, server: str) -> str:
        """Why a server cannot be used. aiokafka only logs that, so this connects once more."""
        host, _, port = server.rpartition(":")
        try:
            connection = await create_conn(
                host.strip("[]"), int(port), request_timeout_ms=_PROBE_MS, **self.options()
            )
        except ssl.SSLCertVerificationError as error:
            return f"its certificate is not trusted: {error.verify_message}; see MNEMOLOG_KAFKA_CA_FILE"
        except errors.SaslAuthenticationFailed:
            return "it refused the user name or password"
        except (errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError):
            return f"it does not offer SASL with {self.mechanism}"
        except (errors.KafkaError, ssl.SSLError, ConnectionResetError):
            pass
        except OSError:
            return "cannot connect"
        else:
            connection.close()
        return "it hung up: it is starting, or needs other MNEMOLOG_KAFKA_ settings for TLS or SASL"


def _tls() -> ssl.SSLContext | None:
    authority, certificate, key = (setting(f"KAFKA_{name}_FILE") for name in ("CA", "CERT", "KEY"))
    has_files = bool(authority or certificate or key)
    wanted = _SWITCH.get((setting("KAFKA_TLS") or str(has_files)).lower())
    if wanted is None:
        raise Invalid("MNEMOLOG_KAFKA_TLS must be true or false")
    if not wanted:
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise Invalid(f"cannot use MNEMOLOG_KAFKA_CA_FILE: {_unusable(error)}") from None
    if key and not certificate:
        raise Invalid("MNEMOLOG_KAFKA_KEY_FILE needs MNEMOLOG_KAFKA_CERT_FILE")
    if certificate:
        try:
            context.load_cert_chain(certificate, key, password="")  # Or an encrypted key would prompt.
        except OSError as error:
            raise Invalid(f"cannot use MNEMOLOG_KAFKA_CERT_FILE and _KEY_FILE: {_unusable(error)}") from None
    return context


def _unusable(error: OSError) -> str | None:
    return "not valid, unencrypted PEM" if isinstance(error, ssl.SSLError) else error.strerror
