"""TLS and SASL for every connection to Kafka, from the MNEMOLOG_KAFKA_ variables."""

import ssl
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from aiokafka import errors
from aiokafka.conn import create_conn
from pydantic import BeforeValidator, ValidationError
from pydantic_settings import BaseSettings

from mnemolog.events.errors import Invalid
from mnemolog.storage.environment import setting

_PROBE_MS = 2000

Mechanism = Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"]


class _Variables(BaseSettings, env_prefix="MNEMOLOG_KAFKA_", env_ignore_empty=True):
    tls: bool | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    username: str | None = None
    sasl_mechanism: Annotated[Mechanism, BeforeValidator(str.upper)] | None = None


@dataclass(frozen=True)
class KafkaSecurity:
    tls: ssl.SSLContext | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    mechanism: Mechanism = "SCRAM-SHA-512"

    @classmethod
    def from_environment(cls) -> Self:
        try:
            given = _Variables()
        except ValidationError as error:
            problem = error.errors()[0]
            raise Invalid(f"MNEMOLOG_KAFKA_{problem['loc'][0]}".upper() + f": {problem['msg']}") from None
        password = setting("KAFKA_PASSWORD")
        if (given.username or password or given.sasl_mechanism) and not (given.username and password):
            raise Invalid(
                "SASL needs both MNEMOLOG_KAFKA_USERNAME and MNEMOLOG_KAFKA_PASSWORD (or its _FILE)"
            )
        return cls(_tls(given), given.username, password, given.sasl_mechanism or cls.mechanism)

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


def _tls(given: _Variables) -> ssl.SSLContext | None:
    authority, certificate, key = given.ca_file, given.cert_file, given.key_file
    if not (authority or certificate or key if given.tls is None else given.tls):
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
