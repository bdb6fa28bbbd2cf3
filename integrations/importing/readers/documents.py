"""Reads a document as passages of raw text. It may be text, Markdown, PDF or Word."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from mnemolog.events.errors import Invalid, MnemologError, TooLarge
from mnemolog.integrations.importing import decoding, passages
from mnemolog.integrations.importing.entries import Entry, Item, Options, Reader
from mnemolog.integrations.importing.passages import Block
from mnemolog.integrations.importing.readers import files
from mnemolog.integrations.importing.source import Source

_PDF, _ZIP, _OLD_OFFICE = b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_UNPACKED_BYTES = 4 * decoding.MAX_DOCUMENT_BYTES
_PAGE_NUMBER = re.compile(r"\W*(?:page )?\d{1,4}(?: ?(?:of|/) ?\d{1,4})?\W*", re.IGNORECASE)
_PAGE_LABEL = re.compile(r"page \d+", re.IGNORECASE)
# The library's own lists leave out content controls and tracked insertions.
_WORD_BLOCKS = "(. | w:sdt/w:sdtContent)/*[self::w:p or self::w:tbl]"
_WORD_TEXT = (
    ".//*[self::w:t or self::w:tab or self::w:br or self::w:p or self::w:footnoteReference"
    " or self::w:endnoteReference][not(ancestor::w:moveFrom or ancestor::w:del)]"
)
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MARKDOWN_HEADING = re.compile(r"(?m)^(?:#{1,6} \S|={3,}$)")


def _read(source: Source, options: Options) -> Iterator[Item]:
    if source.path.is_dir():
        raise Invalid(f"a document is one file: name those in this folder, like {source.path / '*.pdf'}")
    if source.is_piped and options.known_as is None:
        raise Invalid("a piped document needs --as PATH, so that its next version can be compared with it")
    path = options.path_of(source)
    name = path.name.encode(errors="replace").decode()
    found = list(passages.passages(_blocks(source, path)))
    under = Counter(passage.heading for passage in found)
    for passage in found:
        metadata = {"document": name} | ({"heading": passage.heading} if passage.heading else {})
        fields = {"text": passage.text, "kind": "source", "source": name, "metadata": metadata}
        yield Entry(
            passage.place,
            {**fields, "valid_from": options.valid_from},
            id="\n".join((str(path), *passage.headings, passage.body)),
            known_by_words=True,
            body=passage.body,
            is_passage=True,
            own_heading=passage.heading if under[passage.heading] == 1 else None,
        )


def _blocks(source: Source, path: Path) -> list[Block]:
    decoding.require_small(source.path)
    with decoding.opened(source.path) as stream:
        start = stream.read(8)
    if start.startswith(_OLD_OFFICE):
        raise Invalid("it is an old Word file, or has a password: save it as .docx or PDF, with none")
    if start.startswith(_PDF):
        with _parsing("PDF"):
            return list(_of_pdf(source))
    if start.startswith(_ZIP):
        with _parsing("Word"):
            return list(_of_word(source))
    text = source.text()
    if text.startswith("{\\rtf"):
        raise Invalid("it is RTF: save it as .docx, PDF or plain text")
    if path.suffix.lower() in (".md", ".markdown") or _MARKDOWN_HEADING.search(text):
        return list(_of_markdown(files.front_matter(text)[1]))
    return list(passages.blocks_of_lines(_placed(text.split("\n"), 0)))


@contextmanager
def _parsing(format: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise Invalid(f"{format} needs Mnemolog's extra `documents`, which is not installed") from None
    except MnemologError:
        raise
    except Exception as error:  # A parser may raise anything for a damaged file.
        raise Invalid(f"it cannot be read as a {format} file ({type(error).__name__})") from None


def _placed(lines: Sequence[str], first: int) -> Iterator[tuple[str, str]]:
    return ((f"line {number}", line) for number, line in enumerate(lines, first + 1))


def _of_markdown(text: str) -> Iterator[Block]:
    from markdown_it import MarkdownIt

    lines, is_ordered = text.split("\n"), False
    tokens = MarkdownIt().enable("table").disable("inline").parse(text)
    for at, token in enumerate(tokens):
        if token.level == 0:
            is_ordered = token.type == "ordered_list_open"
        is_item = is_ordered and token.level == 1
        if not token.map or token.type in ("ordered_list_open", "hr") or not (is_item or token.level == 0):
            continue
        own, place = lines[slice(*token.map)], f"line {token.map[0] + 1}"
        if token.type == "heading_open":
            yield passages.heading(tokens[at + 1].content, place, int(token.tag[1]))
        elif token.type in ("fence", "table_open"):
            yield Block("\n".join(own).strip(), place)
        elif not (
            token.type == "html_block" and re.fullmatch(r"<!--(?:(?!-->).)*-->\s*", token.content, re.S)
        ):
            yield from passages.blocks_of_lines(_placed(own, token.map[0]))


def _of_word(source: Source) -> Iterator[Block]:
    import docx

    with ZipFile(source.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MOST_UNPACKED_BYTES:
            raise TooLarge(f"unpacked, it is over the limit of {_MOST_UNPACKED_BYTES // 2**20} MiB")
    document = docx.Document(str(source.path))
    styles = {style.style_id: style.name or "" for style in document.styles}
    words_in = partial(_words_in, dict(_notes_of(document)))
    for number, element in enumerate(document.element.body.xpath(_WORD_BLOCKS), 1):
        place = f"paragraph {number}"
        if element.tag.endswith("}tbl"):
            rows = (row.tc_lst for row in element.tr_lst)
            yield Block("\n".join(" | ".join(map(words_in, cells)) for cells in rows), place)
        elif text := words_in(element):
            style = styles.get(element.style, "")
            depths = element.xpath("w:pPr/w:numPr/w:ilvl/@w:val")
            if level := re.fullmatch(r"Title|Heading (\d)", style):
                yield passages.heading(text, place, int(level[1] or 0))
            elif "Bullet" in style:
                yield Block(f"- {text}", place)
            elif not style.lower().startswith("toc"):
                depth = int(depths[0]) if depths else 0 if "Number" in style else None
                yield passages.paragraph(text, place, depth)


def _notes_of(document: Any) -> Iterator[tuple[tuple[str, str], str]]:
    """Footnotes and endnotes, by the tag and id that refer to each."""
    from docx.oxml import parse_xml

    for link in document.part.rels.values():
        if link.reltype.endswith(("/footnotes", "/endnotes")):
            for note in parse_xml(link.target_part.blob):
                text = " ".join(_words_in({}, each) for each in note.iter(f"{_WORD}p"))
                yield (f"{note.tag}Reference", note.get(f"{_WORD}id")), text


def _words_in(notes: Mapping[tuple[str, str], str], element: Any) -> str:
    def words(part: Any) -> str:
        if part.tag == f"{_WORD}t":
            return part.text or ""
        note = notes.get((part.tag, part.get(f"{_WORD}id")))
        return f" [{note}]" if note else " "

    return " ".join("".join(map(words, element.xpath(_WORD_TEXT))).split())


def _of_pdf(source: Source) -> Iterator[Block]:
    import pypdf

    with decoding.opened(source.path) as stream:
        reader = pypdf.PdfReader(stream)
        if reader.is_encrypted and not reader.decrypt(""):
            raise Invalid("it needs a password: save a copy with none")
        texts = [
            page.extract_text(extraction_mode="layout") if "/Contents" in page else ""
            for page in reader.pages
        ]
    pages = [text.replace("\0", "").encode(errors="replace").decode().strip().split("\n") for text in texts]
    if not any(map(any, pages)):
        raise Invalid("it has no text, as when it is a scan: run OCR on it first")
    if blank := [str(number) for number, page in enumerate(pages, 1) if not any(page)]:
        source.note(f"Pages with no text, which may be scans: {', '.join(blank[:20])}.")
    return passages.blocks_of_lines(_without_margins(pages))


def _without_margins(pages: Sequence[list[str]]) -> Iterator[tuple[str, str]]:
    """Page numbers and running heads would change a clause whenever it fell across another page break."""

    def shape(line: str) -> str:
        return _PAGE_LABEL.sub("", " ".join(line.split()))

    edges = Counter(each for page in pages for each in {shape(page[0]), shape(page[-1])})

    def is_margin(line: str) -> bool:
        return bool(_PAGE_NUMBER.fullmatch(line.strip())) or edges[shape(line)] >= max(2, len(pages) // 2)

    for number, page in enumerate(pages, 1):
        kept = page[is_margin(page[0]) : len(page) - is_margin(page[-1])]
        yield from ((f"page {number}", line) for line in "\n".join(kept).strip().split("\n") if kept)


def _recognises(source: Source) -> bool:
    return source.path.suffix.lower() in (".pdf", ".docx") and source.path.is_file()


READER = Reader("document", "a document", _recognises, _read, is_store=False)
