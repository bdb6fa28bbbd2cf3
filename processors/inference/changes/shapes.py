"""Values that are known by their shape, such as dates and amounts, and one spelling for each."""

import re

_MONTH = (
    r"(?:january|february|march|april|(?-i:May)|june|july|august|september|october|november|december"
    r"|(?-i:Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec))\b"
)
_DAY = r"\d{1,2}(?:st|nd|rd|th)?\b(?!:)"
_AMOUNT = r"\d{1,15}(?:[,.]\d{1,6}){0,5}"
_STREET = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|boulevard|blvd|court|ct|place|pl|square|terrace"
    "|close|crescent|row|parkway|highway|quay|wharf|walk|hill|gardens|park|circle|plaza|parade|mews"
)
_PROPER = r"(?-i:[A-Z][a-z])[\w']{0,20}"
_COUNTS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SPELLED = {word: str(number) for number, word in enumerate(_COUNTS, 2)} | {
    "third": "3",
    "fourth": "4",
    "fifth": "5",
    "sixth": "6",
    "fifteen": "15",
    "twenty": "20",
    "thirty": "30",
    "forty": "40",
    "fifty": "50",
    "sixty": "60",
    "ninety": "90",
    "twice": "2",
}
# In the order in which they are tried. Every repeat that can fail is bounded, so a scan is linear.
_SHAPES = {
    "email": r"\w[\w.+-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,5}",
    "link": r"https?://\S{0,300}[\w/]|(?:[\w-]{1,63}\.){1,5}(?:com|org|net|io|dev|internal|local|example)\b",
    "path": r"(?<![\w/])(?:~|\.)?(?:/[\w.-]{0,60}\w){2,12}",
    "ip": r"\d{1,3}(?:\.\d{1,3}){3}\b",
    "date": rf"\d{{4}}-\d\d-\d\d|\d\d?/\d\d?(?:/\d{{2,4}})?\b|{_DAY} (?:of )?{_MONTH}(?:,? \d{{4}})?"
    rf"|{_MONTH}(?! {_PROPER})(?: {_DAY})?(?:,? \d{{4}})?|(?<=the )\d\d?(?:st|nd|rd|th)\b(?! floor| grade)",
    "phone": r"\+\d[\d ()-]{6,18}\d|\(?\d{3,5}\)?[ -]\d{3,4}[ -]?\d{3,4}\b|\d{3}-\d{4}\b",
    "address": rf"\d{{1,5}}[a-z]? (?:(?-i:[A-Z]|\d\d?[a-z]{{2}})[\w']{{0,20}} ){{1,3}}(?:{_STREET})\b"
    rf"|(?:(?<= at )|(?<= to )|(?<= of )|(?<=: )|(?<= is )|(?<= as )|(?<= now )|(?<=ess ))"
    rf"\d{{1,5}}(?: {_PROPER}){{1,3}}(?=[.;]|$)|\d{{1,5}}(?: {_PROPER}){{1,3}}(?=, {_PROPER})"
    rf"|\w{{2,20}}(?:strasse|straße|weg|gasse|straat|gatan|vej) \d{{1,4}}\b",
    "time": r"\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\d\d?:\d\d\b|(?a:noon|midnight)\b",
    "weekday": r"(?:mon|tues|wednes|thurs|fri|satur|sun|week)days?\b|weekends\b"
    r"|(?:tues?|weds?|thurs?|fri|(?-i:Mon|Sat|Sun))\b",
    "money": rf"[$€£¥₹] ?{_AMOUNT}(?:[km]\b| million\b)?"
    rf"|{_AMOUNT}k? ?(?:dollars|euros?|usd|eur|gbp|€|cents|pence|(?<=\d)p)(?!\w)",
    "percent": rf"{_AMOUNT} ?(?:%|percent\b)",
    "version": r"v\d{1,4}(?:\.\d{1,4}){0,3}\b|\d{1,4}(?:\.\d{1,4}){2}\b",
    "number": rf"{_AMOUNT}(?:k|(?-i:M)|st|nd|rd|th)?(?=(?:[kmgt]i?b|mg|mcg|kg|km|ms|ml|lbs?|[smhgx])?\b)"
    rf"|(?a:{'|'.join(_SPELLED)})\b"
    r"|(?<!the )(?<!no )one(?= (?!of|to|is|day|thing|that|I)\w)",
    "code": r"#[\w-]{1,40}|(?=[a-z_-]{0,30}\d|[a-z]{1,30}_\w|[a-z]{4,30}/\w)\w{1,40}(?:[-_/.]\w{1,40}){0,8}",
}
PIECE = re.compile(
    "|".join(f"(?P<{kind}>{shape})" for kind, shape in _SHAPES.items())
    + r"|(?P<word>\w+(?:[-&]\w+|'(?-i:[A-Z])\w+)*)|(?P<mark>'s\b|->|[.,;:!?()=→—\n]|(?<= )[-–](?= ))",
    re.IGNORECASE,
)


def spelled(kind: str, text: str) -> frozenset[str]:
    """The parts of a value. One whose parts are all among another's says the same, less exactly."""
    text = "1" if text.lower() == "one" else _SPELLED.get(text.lower(), text.lower())
    if kind == "date":
        return _date(text)
    if kind == "time":
        hour, *minutes = re.findall(r"\d+", text) or ["12"]
        return frozenset([f"{int(hour) % 12}:{minutes[0] if minutes else '00'}"])
    if kind in ("money", "number", "percent"):
        digits = re.sub(r"[^\d.]", "", text).partition(".")
        scale = 1000 if re.search(r"\dk", text) else 10**6 if re.search(r"\d ?m", text) else 1
        amount = float(f"{digits[0]}.{digits[2].replace('.', '')}")
        return frozenset([f"{amount * scale:.15g}"])
    if kind == "phone":
        return frozenset([re.sub(r"\D", "", text)[-7:]])
    if kind == "address":
        return frozenset(text.split()[:2])
    return frozenset([text[: 5 if text.startswith("week") else 3] if kind == "weekday" else text.lstrip("#")])


def _date(text: str) -> frozenset[str]:
    if iso := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", text):
        month = "janfebmaraprmayjunjulaugsepoctnovdec"[3 * int(iso[2]) - 3 :][:3]
        return frozenset([iso[1], month, str(int(iso[3]))])
    parts = re.findall(r"[\d/-]+|[a-z]{3,}", text)
    return frozenset(part[:3] if part.isalpha() else part.lstrip("0") for part in parts)
