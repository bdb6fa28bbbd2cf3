"""Schemathesis sends each route what its schema allows, and what it does not."""

import hypothesis
import pytest
import schemathesis
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

import mnemolog
from mnemolog.interfaces.http import events, openapi
from tests.serving import serving

DOCUMENT = openapi.document()
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# A stream has no end to wait for.
PATHS = [path for path in DOCUMENT["paths"] if path != events.PATH]


@pytest.fixture(scope="module")
def schema():
    loaded = schemathesis.openapi.from_dict(DOCUMENT)
    # Or most bad requests would have a bad token too, and get no further.
    loaded.config.generation.update(with_security_parameters=False)
    return loaded


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with mnemolog.open(tmp_path_factory.mktemp("ledger"), embedder="none") as store, serving(store) as server:
        fact = store.remember("The gate is open", scope="yard", source="mail:1")
        store.remember("Walk in", derived_from=[fact.id])
        store.context("gate")
        store.correct(fact.id, "The gate is shut")
        yield server.url, store.add_actor("the fuzzer", role="owner").token


def test_the_document_is_valid_openapi(schema):
    schema.validate()


@pytest.mark.parametrize("path", PATHS)
def test_no_input_causes_a_server_error_or_an_undocumented_answer(schema, served, path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    url, token = served
    [operation] = schema[path].values()
    cases = operation.as_strategy()
    if list(operation.body):
        cases |= operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)

    @hypothesis.seed(1)
    @hypothesis.settings(
        max_examples=10,
        phases=[hypothesis.Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(cases)
    def check(case):
        response = case.call(base_url=url, headers={"Authorization": f"Bearer {token}"})
        case.validate_response(response, checks=CHECKS)
        assert response.status_code != 401

    check()
