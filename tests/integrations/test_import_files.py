"""Plain files, however they were saved, give the same memories or a message that names the cause."""

import csv
import gzip
import io
import json
import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnemolog import Invalid, MnemologError, TooLarge
from mnemolog.integrations.importing import dates, decoding, json_values, pipeline
from mnemolog.integrations.importing.entries import Options

RECORDS = [
    {"text": "Zoë said “tea, not coffee”; twice", "kind": "preference", "subjects": ["Zoë", "Reyes, Dana"]},
    {"text": 'Two lines\nand a "quote"', "observed_at": "2026-03-25T00:00:00+00:00"},
]
ROWS = [
    ["text", "kind", "subjects", "observed_at"],
    [RECORDS[0]["text"], "preference", "Zoë; Reyes, Dana", ""],
    [RECORDS[1]["text"], "", "", "2026-03-25"],
]
FIRST, SECOND = (json.dumps(record, ensure_ascii=False) for record in RECORDS)
seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def table(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def read(data, encoding=None, **options):
    """The records that the ledger would be given."""
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    with (
        pipeline.source_at(stream, encoding) as source,
        pipeline.checked(source, Options(**options)) as found,
    ):
        return [record for chunk in found._staging.chunks() for record in chunk.records]


SHAPES = {
    "lines": f"\n{FIRST}\n \t\n{SECOND}",
    "array": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "wrapped": json.dumps({"count": 2, "memories": RECORDS}, ensure_ascii=False),
    "answered": json.dumps({"message": "Two were found", "notes": RECORDS}, ensure_ascii=False),
    "csv": table(),
    "tsv": table(delimiter="\t"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_encoding_and_line_ending_reads_the_same(shape):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"):
        named = None if encoding in ("utf-8", "utf-8-sig", "utf-16") else encoding
        for ending in ("\n", "\r\n", "\r"):
            assert read(SHAPES[shape].replace("\n", ending).encode(encoding), named) == RECORDS, (
                encoding,
                ending,
            )


@pytest.mark.parametrize(
    "data",
    [
        table(delimiter=";"),
        table(delimiter="|", quoting=csv.QUOTE_ALL),
        "sep=;\n" + table(delimiter=";"),
        table([["Note", "from the spring", "", ""], [], ["", "", "", ""], *ROWS[:2], [], ["", ""], ROWS[2]]),
        table([[" Content ", "KIND", "Subjects", "Created At", ""], *([*row, ""] for row in ROWS[1:])]),
        table(
            [
                ROWS[0],
                [ROWS[1][0], " Preference ", "['Zoë', 'Reyes, Dana']"],
                [ROWS[2][0], "", "", "25 Mar 2026"],
            ]
        ),
        table(ROWS[:2]) + "\ufeff" + table(ROWS[::2]),
        f"\ufeff{FIRST}\n\ufeff{SECOND}\n",
        FIRST + SECOND.replace('"text"', '"Memory"').replace("observed_at", "observedAt"),
    ],
    ids=range(9),
)
def test_other_layouts_read_the_same(data):
    assert read(data) == RECORDS


def test_ids_that_were_saved_as_decimals_still_cite_each_other():
    assert read('{"id": 1.0, "text": "A"}{"text": "B", "derived_from": [1.0]}')[1]["derived_from"] == ["1"]


def test_what_has_no_field_is_kept_as_metadata():
    assert read("text,Colour,,author\nOne,red,7,Lee")[0]["metadata"] == {
        "colour": "red",
        "column_3": "7",
        "author": "Lee",
    }
    assert read('{"text": "One", "n": 7}', keep_unknown=True)[0]["metadata"] == {"n": 7}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("Привет, мир", "cp1251"), ("これは メモ", "shift_jis"), ("喜欢绿茶", "gbk")),
        *(
            ("schön", "cp850"),
            ("Paweł", "cp1250"),
            ("Ayşe", "cp1254"),
            ("Café", "cp1252"),
            ("país", "mac_roman"),
        ),
    ],
)
def test_an_encoding_other_than_utf_8_must_be_named(text, encoding):
    data = table([["text"], [text]]).encode(encoding)
    with pytest.raises(Invalid, match=r"line 2: .*--encoding"):
        read(data)
    assert read(data, encoding) == [{"text": text}]


def test_a_byte_order_mark_comes_before_a_named_encoding():
    for encoding in ("utf-8-sig", "utf-16"):
        assert read("text\nZoë".encode(encoding), "cp1252") == [{"text": "Zoë"}]


@pytest.mark.parametrize("encoding", ["klingon", "base64", ""])
def test_an_unknown_encoding_is_refused(encoding):
    with pytest.raises(Invalid, match="there is no encoding"):
        read("text\nOne", encoding)


def test_a_bad_byte_far_into_a_file_is_named_by_its_line():
    with pytest.raises(Invalid, match=r"^line 202: .*--encoding"):
        read(b"text\r\n" + (b"x" * 1000 + b"\r\n") * 200 + b"caf\xe9")


def test_a_long_cell_is_read_and_the_limit_of_the_csv_module_is_left_alone():
    text = "word, " * 40_000 + "\nend"
    assert read(table([["text"], [text]])) == [{"text": text}]
    assert csv.field_size_limit() < len(text)


def test_json_keeps_a_long_id_and_half_an_emoji_as_they_are():
    assert json_values.parse('[12345678901234567890123, "\\ud83d\\u0041"]') == [
        12345678901234567890123,
        "\ud83dA",
    ]


def test_tsv_is_read_with_quoted_cells_or_without():
    said = ['"Tern" is blue', 'A 5" pipe', '"Opens', 'and closes"']
    rows = [["text", "kind"], *([text, "report"] for text in said)]
    for data in ("\n".join(map("\t".join, rows)), table(rows, delimiter="\t")):
        assert [record["text"] for record in read(data)] == said


@pytest.mark.parametrize(
    ("data", "note"), [("id,text,tags\n1,Two\nlines,a", "Line 2 .*fewer cells"), ("text\nCafÃ©", "garbled")]
)
def test_what_was_probably_damaged_in_saving_gets_a_note(data, note):
    with pipeline.source_at(io.BytesIO(data.encode())) as source, pipeline.checked(source, Options()):
        assert re.search(note, source.notes[0])


@pytest.mark.parametrize("data", [b"", b"\n\n", b"\xef\xbb\xbf", b"[]", b"text,kind\r\n,\r\n"])
def test_an_empty_file_has_no_records(data):
    assert read(data) == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "a", "text": "b"}', "the key 'text' more than once"),
        (b'{"text": "a", "Text": "b"}', "both 'text' and 'Text'"),
        (b'{"text": "a", "metadata": {"n": NaN}}', "NaN"),
        (
            b'{"text": "a", "valid_untill": "2026-01-01"}',
            "'valid_untill' is not a known field.*--keep-unknown",
        ),
        (b'{"text": "caf\xe9"}', "not UTF-8"),
        (b'{"text": "a\x00"}', "NUL"),
        (b"  {'text': 'a'}", "not valid JSON"),
        (b'{"text": "a"},', "no commas between"),
        (b'{"text": ""}', "text is empty"),
        (b'{"text": "a", "kind": "evidence"}', "needs a source"),
        (b'{"text": "a", "ref": "me", "derived_from": ["me"]}', "rests on this record"),
        (b'{"text": "a", "quote": "b"}', "quote does not occur"),
        (b'["a"]', "a string"),
        (b"null", "null"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(line, cause):
    with pytest.raises(Invalid, match=f"^line 3: .*{cause}"):
        read(FIRST.encode() + b"\r\n\r\n" + line + b"\r\n" + SECOND.encode())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (f"{FIRST}\n{SECOND[:20]}", "line 2: .*cut short"),
        (f"[{FIRST},\n{SECOND}", "line 2: .*cut short"),
        (f"{FIRST}\n{SECOND}".encode("utf-16")[:-1], "line 2: .*--encoding"),
        (gzip.compress(FIRST.encode(), mtime=0), "not UTF-8 text"),
        (bytes(100), "not text"),
        (f"```json\n{FIRST}\n```", "JSON seems to start on line 2"),
        ('{"text": "One",\n}', "comma"),
        ("{“text”: “One”}", "smart quotes"),
        ("text,kind\n#NAME?,report", "line 2: text is a spreadsheet's error"),
        ("text,kind\nOne,report\n\x1a", "line 3: .*nobody can see"),
        ("id,text\n1.23457E+17,One", "rounded"),
        ('"Text","Tags"\n"One","System.Object[]"', "PowerShell"),
        ("name,kind\nOne,report", "header with a column named text"),
        ("text,kind\nTea, not coffee,report", "line 2: .*more cells.*quotes"),
        ('text,kind\nOne,report\n"Two,report\nThree,report', "line 3: .*quote"),
        ("text,Text\na,b", "2 columns are headed 'text'"),
        ("id,text\n1,a\n1,b", "line 3: .*already used by line 2"),
        ("text,metadata\na,{b}", "line 2: metadata: it is not valid JSON"),
        ("text,date\na,01/02/2026", r"line 2: observed_at .*1 February 2026 \(--dates dmy\).*2 January"),
    ],
    ids=lambda value: "" if len(value) > 20 else None,
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


def test_input_past_a_limit_is_too_large():
    cases = {
        '{"metadata": ' + "[" * 200_000: "nested",
        "text\n" + "x" * (decoding.MAX_LINE_CHARACTERS + 2): "line 2: it is over",
        "text" + "," * 2000 + "\n": "columns",
    }
    for data, cause in cases.items():
        with pytest.raises(TooLarge, match=cause):
            read(data)
    with pytest.raises(TooLarge, match="line 1: a value is over the limit of 64 MiB"):
        list(json_values.values([(1, '{"text": "'), *[(1, "x" * 2**24)] * 5]))
    with pytest.raises(TooLarge, match="objects and arrays"):
        list(json_values.values([(1, '{"metadata": [{}, {}, {}]}')], most_containers=4))
    with pytest.raises(TooLarge, match="pipe"):
        decoding.copy_pipe(io.BytesIO(b"x" * 100), io.BytesIO(), limit=99)


@pytest.mark.parametrize(
    ("spelled", "options", "meant"),
    [
        *(
            (each, {}, "2026-03-25")
            for each in ("25/03/2026", "3/25/2026", "25.3.2026", "2026/3/25", "20260325")
        ),
        *(
            (each, {}, "2026-03-25")
            for each in ("Wed, March 25th, 2026", "25-Mar-26", "2026年3月25日", "46106")
        ),
        *(
            (each, {}, "2026-03-25T14:30")
            for each in (1774449000, 1774449000000, "25 Mar 2026 15:30:00 +0100")
        ),
        ("2026-03-25 14:30:00 UTC", {}, "2026-03-25T14:30"),
        ("Wed Mar 25 2026 15:30:00 GMT+0100", {}, "2026-03-25T14:30"),
        ("25 Mar 69", {}, "1969-03-25"),
        ("/Date(1774449000000)/", {}, "2026-03-25T14:30"),
        ({"value": "/Date(1774449000000+0100)/", "DateTime": "Wednesday"}, {}, "2026-03-25T14:30"),
        ("02/02/2026", {}, "2026-02-02"),
        ("01/02/2026", {"date_order": "dmy"}, "2026-02-01"),
        ("1/2/26 2:30 PM", {"date_order": "mdy", "timezone": ZoneInfo("Europe/Paris")}, "2026-01-02T13:30"),
    ],
)
def test_dates_in_other_spellings(spelled, options, meant):
    assert dates.parse(spelled, Options(**options)) == datetime.fromisoformat(meant).replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("spelled", "options", "cause"),
    [
        ("25/03/26", {}, "--dates ymd"),
        ("25/03/2026", {"date_order": "mdy"}, "not a date in the order mdy"),
        ("2026-03-25 14:30", {}, "--timezone"),
        ("2026-10-25 02:30", {"timezone": ZoneInfo("Europe/Paris")}, "repeated or skipped"),
        *(
            (each, {}, "not a date")
            for each in ("2026", "March 2026", "2026-02-30", "25 Mar 2026 9:00 IST", True)
        ),
    ],
)
def test_a_date_is_never_guessed(spelled, options, cause):
    with pytest.raises(Invalid, match=cause):
        dates.parse(spelled, Options(**options))


@seeded
@given(
    st.from_regex(
        r"[0-9]{1,4}[-/. ](mar|[0-9]{1,2})[-/. ][0-9]{1,4}([ T][0-9:+Zapm. -]{4,14})?", fullmatch=True
    )
)
def test_whatever_looks_like_a_date_is_read_or_refused(spelled):
    try:
        assert dates.parse(spelled, Options(timezone=ZoneInfo("Asia/Tokyo"))).tzinfo is UTC
    except Invalid as error:
        assert spelled in str(error)


PIECES = [
    b'"',
    b",",
    b"\n",
    b"\r",
    b"\t",
    b"[",
    b"]",
    b"{",
    b"}",
    b"\\",
    b"\0",
    b"\xff",
    b"\xef\xbb\xbf",
    b"1e999",
]
PIECES += [
    b'"id":[],',
    b'"ref":1,',
    b'"derived_from":{},',
    b'"metadata":3,',
    b'"scope":[],',
    b"\\ud800",
    b"id,",
]


@settings(seeded, max_examples=150)
@given(
    st.sampled_from(list(SHAPES.values())),
    st.lists(st.tuples(st.integers(0, 250), st.integers(0, 3), st.sampled_from(PIECES)), max_size=3),
)
def test_a_damaged_file_is_read_or_refused(shape, damage):
    data = shape.encode()
    for at, lost, piece in damage:
        data = data[:at] + piece + data[at + lost :]
    try:
        assert all(record["text"].strip() for record in read(data, scope="top"))
    except MnemologError as error:
        assert error.code in ("invalid", "too_large")


@seeded
@given(
    st.lists(
        st.dictionaries(st.text(max_size=3), st.none() | st.booleans() | st.integers() | st.text()),
        max_size=4,
    ),
    st.integers(1, 9),
)
def test_json_reads_the_same_wherever_it_is_cut_into_pieces(items, size):
    text = json.dumps(items, indent=1)
    pieces = ((0, text[at : at + size]) for at in range(0, len(text), size))
    assert [value for _, value in json_values.values(pieces)] == items
