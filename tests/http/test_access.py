"""Every route, for every kind of caller. A route with no rule here fails the suite."""

from contextlib import ExitStack

import httpx
import pytest

import mnemolog
from mnemolog.interfaces.http import openapi
from mnemolog.ledger.actors.narrowing import narrow
from tests.serving import serving

# Each may do all that those before it may.
CALLERS = ["nobody", "revoked", "expired", "expired and narrowed", "guest", "agent", "user", "owner"]

# The least caller that a route serves, and arguments that succeed for it. A value in <> is made afresh for
# each request, by the `World` method of that name.
RULES = {
    "/": ("nobody", None),
    "/console": ("nobody", None),
    "/console/{name:path}": ("nobody", None),
    "/docs": ("nobody", None),
    "/healthz": ("nobody", None),
    "/mcp": ("agent", {"jsonrpc": "2.0", "id": 1, "method": "ping"}),
    "/metrics": ("nobody", None),
    "/openapi.json": ("nobody", None),
    "/readyz": ("nobody", None),
    "/v1/space": ("guest", None),
    "/v1/watch": ("agent", None),
    "/v1/accept_tokens": ("owner", {"names": ["<actor>"]}),
    "/v1/acknowledge": ("agent", {"consumer": "<consumer>", "through": "<erasure>"}),
    "/v1/actors": ("owner", {}),
    "/v1/add_actor": ("owner", {"name": "<word>"}),
    "/v1/add_consumer": ("agent", {"name": "<word>"}),
    "/v1/aliases": ("owner", {"subject": "Ada"}),
    "/v1/answer": ("user", {"approve": ["<pending>"]}),
    "/v1/apply_retention": ("owner", {}),
    "/v1/approve": ("user", {"id": "<pending>"}),
    "/v1/attest": ("user", {"id": "<memory>", "against": "The log"}),
    "/v1/backups": ("owner", {}),
    "/v1/check": ("agent", {}),
    "/v1/certificate": ("owner", {"id": "<erasure>"}),
    "/v1/checkpoint": ("owner", {}),
    "/v1/clear_sessions": ("owner", {"id": "<erasure>"}),
    "/v1/confirm": ("agent", {"id": "<memory>"}),
    "/v1/consumers": ("agent", {}),
    "/v1/context": ("agent", {"query": "fact"}),
    "/v1/correct": ("agent", {"id": "<memory>", "text": "<word>"}),
    "/v1/decide": ("agent", {"decision": "<decision>", "outcome": "Done"}),
    "/v1/decision": ("agent", {"id": "<decision>"}),
    "/v1/decisions": ("agent", {}),
    "/v1/diagnose": ("agent", {"decision": "<decision>"}),
    "/v1/diff": ("agent", {"start": 0}),
    "/v1/erase": ("agent", {"ids": ["<memory>"]}),
    "/v1/erase_actor_name": ("owner", {"name": "<actor>"}),
    "/v1/erasure": ("agent", {"id": "<erasure>"}),
    "/v1/erasures": ("owner", {}),
    "/v1/expire": ("agent", {"id": "<memory>"}),
    "/v1/expire_imported": ("agent", {"store": "<word>", "ids": []}),
    "/v1/export_subject": ("user", {"subject": "Ada"}),
    "/v1/feed": ("agent", {}),
    "/v1/feedback": ("agent", {"decision": "<decision>", "id": "<served>", "helpful": True}),
    "/v1/forget_backup": ("owner", {"id": "<backup>"}),
    "/v1/get": ("agent", {"id": "<memory>"}),
    "/v1/get_many": ("agent", {"ids": ["<memory>"]}),
    "/v1/grant": ("owner", {"name": "<actor>", "read": ["a"]}),
    "/v1/history": ("agent", {"id": "<memory>"}),
    "/v1/holds": ("owner", {}),
    "/v1/impact": ("agent", {"id": "<memory>"}),
    "/v1/import_records": ("agent", {"records": [{"text": "<word>"}]}),
    "/v1/imported_as": ("agent", {"store": "<word>", "origins": ["<word>"]}),
    "/v1/imported_from": ("agent", {"store": "<word>"}),
    "/v1/index": ("agent", {}),
    "/v1/lineage": ("agent", {"id": "<memory>"}),
    "/v1/lag": ("agent", {}),
    "/v1/lift_hold": ("owner", {"id": "<hold>"}),
    "/v1/lift_suppression": ("owner", {"subject": "<suppressed>"}),
    "/v1/merge": ("agent", {"ids": ["<memory>", "<memory>"], "text": "<word>"}),
    "/v1/narrow": ("agent", {"scope": "users/ana"}),
    "/v1/page": ("agent", {}),
    "/v1/pause": ("owner", {"name": "<actor>"}),
    "/v1/pending": ("agent", {}),
    "/v1/place_hold": ("owner", {"reason": "A dispute", "subject": "<word>"}),
    "/v1/policies": ("owner", {}),
    "/v1/process": ("agent", {}),
    "/v1/profile": ("agent", {"subject": "Ada"}),
    "/v1/projection_changes": ("agent", {"name": "<consumer>", "version": "1"}),
    "/v1/public_key": ("agent", {}),
    "/v1/rebuild": ("owner", {}),
    "/v1/recall": ("agent", {"query": "fact"}),
    "/v1/reinstate": ("agent", {"id": "<outdated_memory>"}),
    "/v1/reject": ("user", {"id": "<pending>"}),
    "/v1/release": ("user", {"id": "<memory>"}),
    "/v1/remember": ("agent", {"text": "<word>"}),
    "/v1/remember_many": ("agent", {"records": [{"text": "<word>"}]}),
    "/v1/remove_consumer": ("owner", {"name": "<consumer>"}),
    "/v1/remove_policy": ("owner", {"scope": "<word>"}),
    "/v1/remove_retention": ("owner", {"kind": "source", "scope": "<retained_scope>"}),
    "/v1/replay": ("agent", {"decision": "<decision>"}),
    "/v1/replay_if": ("agent", {"decision": "<decision>", "without": ["<served>"]}),
    "/v1/replay_now": ("agent", {"decision": "<decision>"}),
    "/v1/report": ("agent", {"decision": "<decision>"}),
    "/v1/resume": ("owner", {"name": "<actor>"}),
    "/v1/retention": ("owner", {}),
    "/v1/retract": ("agent", {"id": "<memory>"}),
    "/v1/review_decision": ("user", {"id": "<decision>", "note": "Harmless"}),
    "/v1/review_queue": ("agent", {}),
    "/v1/revoke_token": ("owner", {"name": "<actor>"}),
    "/v1/rotate_token": ("owner", {"name": "<actor>"}),
    "/v1/save_projection": ("agent", {"name": "<consumer>", "build": None, "position": 0}),
    "/v1/set_aliases": ("owner", {"subject": "<word>", "aliases": ["<word>"]}),
    "/v1/set_policy": ("owner", {"scope": "<word>", "gated": ["report"]}),
    "/v1/seconds_since_erasures": ("agent", {}),
    "/v1/set_retention": ("owner", {"kind": "source", "days": 7, "scope": "<word>"}),
    "/v1/signal": ("agent", {"condition": "recovered"}),
    "/v1/source_changed": ("agent", {"source": "mail:1"}),
    "/v1/status": ("agent", {}),
    "/v1/subject_exports": ("owner", {}),
    "/v1/subjects": ("user", {}),
    "/v1/undo_actor": ("user", {"name": "<actor>"}),
    "/v1/verify": ("owner", {}),
    "/v1/whoami": ("agent", {}),
    "/v1/why": ("agent", {"id": "<memory>"}),
}


class World:
    def __init__(self, owner, server, web, new_folder):
        self.owner, self.server, self.web, self._new_folder = owner, server, web, new_folder
        self.tokens = {role: owner.add_actor(f"the {role}", role=role).token for role in CALLERS[4:]}
        self.tokens["revoked"] = owner.add_actor("a former owner", role="owner").token
        owner.revoke_token("a former owner")
        self.tokens["expired"] = owner.add_actor("a brief owner", role="owner", expires_in=1e-6).token
        # Issued and never used, since a handle would have to show it.
        self.tokens["expired and narrowed"] = narrow(owner._performer, "users/ana", expires_in=1e-6).token
        self._agent = owner.as_actor("the agent")
        self._words = 0
        self.caller = "agent"

    def word(self):
        self._words += 1
        return f"word{self._words}"

    def memory(self):
        return self._agent.remember(self.word()).id

    def pending(self):
        return self._agent.remember(self.word(), kind="instruction").id

    def decision(self):
        memory = self._agent.remember(self.word())
        self._served = memory.id
        return self._agent.context(memory.text).decision

    def served(self):
        """The memory that the last decision was served."""
        return self._served

    def actor(self):
        return self.owner.add_actor(self.word()).name

    def consumer(self):
        return self.owner.as_token(self.tokens[self.caller]).add_consumer(self.word()).name

    def erasure(self):
        return self.owner.erase(ids=[self.memory()]).id

    def outdated_memory(self):
        scope = f"users/bob/{self.word()}"
        old = self._agent.remember("The depot is located at 4 Elm Street.", scope=scope)
        self._agent.remember("The depot has moved to 9 Oak Avenue.", scope=scope)
        self.owner.process()
        return old.id

    def backup(self):
        self.owner.backup(self._new_folder("backup"))
        return self.owner.backups()[-1].id

    def suppressed(self):
        self.owner.erase(subject=(subject := self.word()), suppress=True)
        return subject

    def hold(self):
        return self.owner.place_hold("A dispute", subject=self.word()).id

    def retained_scope(self):
        self.owner.set_retention("source", 7, scope=(scope := self.word()))
        return scope

    def fill(self, value):
        if isinstance(value, dict):
            return {name: self.fill(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        return getattr(self, value[1:-1])() if isinstance(value, str) and value.startswith("<") else value

    def status_for(self, caller, path, arguments):
        headers = {} if caller == "nobody" else {"authorization": f"Bearer {self.tokens[caller]}"}
        method, url = "GET" if arguments is None else "POST", path.partition("{")[0]
        with self.web.stream(method, url, headers=headers, json=arguments, follow_redirects=True) as response:
            if response.is_error:
                response.read()
                return response.status_code, response.json()["code"]
            return response.status_code, None


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ExitStack() as stack:
        owner = stack.enter_context(mnemolog.open(tmp_path_factory.mktemp("ledger"), embedder="none"))
        server = stack.enter_context(serving(owner, refusals_per_second=1000))
        web = httpx.Client(base_url=server.url, trust_env=False, timeout=60, follow_redirects=True)
        yield World(owner, server, stack.enter_context(web), tmp_path_factory.mktemp)


def test_every_route_has_a_rule_and_is_documented(world):
    paths = {route.path for route in world.server.app.routes}
    assert sorted(paths - RULES.keys()) == [], "add these to RULES"
    assert sorted(RULES.keys() - paths) == []
    assert {path for path in paths if path.startswith("/v1/")} <= openapi.document()["paths"].keys()


@pytest.mark.parametrize("path", RULES)
def test_a_route_serves_those_that_its_rule_names_and_no_others(world, path):
    least, template = RULES[path]
    split = CALLERS.index(least)

    world.caller = "agent"
    arguments, before = world.fill(template), world.owner.feed(after="now").next
    for caller in CALLERS[:split]:
        expected = 401 if caller in CALLERS[:4] else 403
        assert world.status_for(caller, path, arguments) == (expected, "forbidden"), caller
    assert world.owner.feed(after=before).notices == []

    for caller in CALLERS[split:]:
        world.caller = caller
        assert world.status_for(caller, path, world.fill(template)) == (200, None), caller


@pytest.mark.parametrize("path", [path for path, (least, _) in RULES.items() if least != "nobody"])
def test_a_narrowed_token_neither_shows_nor_changes_another_users_memory(world, path):
    """An owner's token is the most that could be narrowed, and both users share its actor."""
    least, template = RULES[path]
    owner = world.owner.as_token(world.tokens["owner"])
    world.tokens["narrowed"] = owner.narrow("users/ana").token
    bob, agent = owner.narrow("users/bob"), world._agent
    secret = bob.remember(
        f"fact {world.word()}", subjects=["Ada"], source="mail:1", end_condition="recovered"
    )
    decision = bob.context("fact").decision
    world.caller, world._agent = "agent", agent.narrow("users/bob")
    try:
        arguments = world.fill(template)
    finally:
        world._agent = agent
    before = world.owner.feed(after="now").next

    if arguments is None:
        assert world.status_for("narrowed", path, None) == (200, None)
        return
    headers = {"authorization": f"Bearer {world.tokens['narrowed']}"}
    response = world.web.post(path, headers=headers, json=arguments)
    names_bobs = any(f"{name}>" in str(template) for name in ("memory", "pending", "decision", "erasure"))
    if least == "owner" or path in ("/v1/add_consumer", "/v1/projection_changes", "/v1/save_projection"):
        assert response.status_code == 403
    elif path == "/v1/answer":
        assert "not_found" in response.text
    else:
        assert response.status_code == (404 if names_bobs else 200)
    assert not any(each in response.text for each in (secret.id, secret.text, decision, "users/bob"))
    assert path != "/v1/subjects" or response.json() == []
    # Anyone may have the processors catch up. What they find is not the caller's doing.
    if path != "/v1/process":
        assert {notice.scope for notice in world.owner.feed(after=before).notices} <= {"users/ana"}


def test_requests_with_no_valid_token_are_limited_and_valid_ones_go_on(store, token):
    with serving(store, refusals_per_second=0.3) as server, httpx.Client(trust_env=False) as web:

        def ask(shown):
            return web.get(f"{server.url}/v1/space", headers={"authorization": f"Bearer {shown}"})

        assert [ask("guess").status_code for _ in range(5)] == [401, 401, 401, 429, 429]
        assert int(ask("guess").headers["retry-after"]) >= 1 and ask(token).status_code == 200
