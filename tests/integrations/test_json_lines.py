import gzip
import io
import json

import pytest

from mnemolog import Invalid, TooLarge
from mnemolog.integrations import json_lines

RECORDS = [{"text": "Zoë 🙂 one\u2028two\u2029three\x85four"}, {"text": "a\nb", "metadata": {"n": 1.5}}]
FIRST, SECOND = (json.dumps(record, ensure_ascii=False) for record in RECORDS)


def read(data):
    return json_lines.read(io.BytesIO(data.encode() if isinstance(data, str) else data))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_any_encoding_and_line_ending_reads_the_same(encoding, mark, ending):
    found = read((mark + ending.join(["", FIRST, " \t", SECOND])).encode(encoding))
    assert (found.records, found.lines) == (RECORDS, [2, 4])


def test_files_that_were_joined_or_end_in_ctrl_z():
    assert read(f"\ufeff{FIRST}\n\ufeff{SECOND}\n\x1a").records == RECORDS


@pytest.mark.parametrize("data", [b"", b"\n\n", b"\xef\xbb\xbf"])
def test_an_empty_file_has_no_records(data):
    assert read(data).records == []


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "a", "text": "b"}', "the key 'text' more than once"),
        (b'{"text": "a", "metadata": {"n": 1, "n": 2}}', "the key 'n' more than once"),
        (b'{"text": "a", "metadata": {"n": NaN}}', "NaN"),
        (b'{"text": "caf\xe9"}', "column 14 is not UTF-8"),
        (b'{"text": "a\x00"}', "NUL"),
        (b"  {'text': 'a'}", "not valid JSON, at column 4"),
        (b'{"text": "a\tb"}', "control character"),
        (b'{"text": "a"},', "no commas between"),
        (b'{"text": "cut sh', "on one line"),
        (b"{", "on one line"),
        (b"text,kind", "not a JSON object"),
        (b'["a"]', "an array"),
        (b"null", "null"),
        (b"7", "a number"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(line, cause):
    with pytest.raises(Invalid, match=f"^line 3: .*{cause}"):
        read(FIRST.encode() + b"\r\n\r\n" + line + b"\r\n" + SECOND.encode())


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (json.dumps(RECORDS), "JSON array"),
        (json.dumps(RECORDS, indent=2), "JSON array"),
        (gzip.compress(FIRST.encode(), mtime=0), "gzip"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "not UTF-8"),
        (bytes(100), "binary"),
        (f"{FIRST}\n{SECOND}".encode("utf-16")[:-1], "line 2: .* not UTF-16"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_another_kind_of_file_is_named(data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


def test_deep_nesting_and_endless_numbers_are_too_large():
    with pytest.raises(TooLarge, match="nested"):
        read('{"metadata": ' + "[" * 200_000)
    with pytest.raises(TooLarge, match="digits"):
        read('{"metadata": ' + "9" * 200_000 + "}")


def test_an_endless_line_is_refused_without_reading_it_all():
    class Endless:
        def read(self, size):
            return b"x" * size

    with pytest.raises(TooLarge, match=r"^line 1: "):
        json_lines.read(Endless())
