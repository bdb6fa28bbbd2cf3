"""Finds text that has the shape of a credential. Agents write these down, and are then served them."""

import re

# Only `secret` is hidden, so that the reader can still tell which credential it is.
_SHAPES = [
    re.compile(shape, re.ASCII)
    for shape in (
        r"\b(?:sk-|[rs]k_live_|gh[opsur]_|github_pat_|glpat-|xox[abps]-|hf_|ntn_|AIza|AGE-SECRET-KEY-)"
        r"(?=[\w-]{0,60}\d)(?P<secret>[\w-]{20,})",
        r"\bAKIA(?P<secret>[A-Z0-9]{16})\b",
        r"\b\d{8,10}:AA(?P<secret>[\w-]{30,})",
        r"\beyJ(?P<secret>[\w-]{10,500}\.eyJ[\w.-]{20,})",
        r"PRIVATE KEY-----\s(?P<secret>[A-Za-z0-9+/=\s]{40,})",
        r"://[\w.-]{1,80}:(?![$<{*]|pass(?:word)?@)(?P<secret>[^\s/@]{4,200})@",
        r"(?i:password|passwd|passphrase|secret|token|api[ _-]?key|密码|密碼)[\"'*`]{0,3}"
        r"(?: ?[:=：]| is)[ \"'*`]{0,6}(?![$<{~/]|\w{1,9}://)"
        r"(?=[!-~]{0,60}\d)(?=[!-~]{0,60}[A-Za-z])(?P<secret>[!#-&*+\--_a-z]{8,})",
    )
]
# Most text has none of these, and is then read once.
_CUES = re.compile(
    r"sk-|k_live_|gh[opsur]_|_pat_|glpat-|xox|hf_|ntn_|aiza|akia|:aa|eyj|key|://|pass|secret|token|密"
)


def has_secret(text: str) -> bool:
    return _CUES.search(text.lower()) is not None and any(shape.search(text) for shape in _SHAPES)


def without_secrets(text: str) -> str:
    for shape in _SHAPES:
        text = shape.sub(_hidden, text)
    return text


def _hidden(found: re.Match[str]) -> str:
    start, end = (at - found.start() for at in found.span("secret"))
    return f"{found[0][:start]}[hidden]{found[0][end:]}"
