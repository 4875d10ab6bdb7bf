"""Whole documents, each of which is one record: text, Markdown, HTML, docx and PDF."""

import zipfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from diplolens.errors import DiplolensError
from diplolens.posts.readers.lines import decoded
from diplolens.posts.readers.record import Layout, Record

_MOST_BYTES = 50_000_000
"""Of markup, in a page or in a docx file once it is unpacked."""
_MOST_PAGES = 2_000
_FEWEST_LETTERS_A_PAGE = 20
_NOT_CONTENT = ["head", "script", "style", "noscript", "template", "nav", "aside", "footer", "svg"]
_BLOCKS = "p,div,h1,h2,h3,h4,h5,h6,li,dt,dd,blockquote,pre,article,section,header,td,th"
_BREAK = "\u2029"


def is_document_file(path: Path) -> bool:
    return path.suffix.lower() in _READERS


def read_document(path: Path, name: str, layout: Layout) -> Record:
    """A document that cannot be read gives a record with the reason."""
    try:
        text, error = _READERS[path.suffix.lower()](path, layout).strip(), None
    except UnicodeError:
        text, error = "", "it could not be decoded: name its encoding with --encoding"
    except Exception as fault:  # Each library has its own errors, and a damaged file gives any.
        ours = isinstance(fault, DiplolensError)
        text, error = "", str(fault) if ours else f"it is damaged or locked: {fault}"
    return Record(name, {"id": name, "text": text, "post_type": "document"}, error)


def _text(path: Path, layout: Layout) -> str:
    if path.stat().st_size > _MOST_BYTES:
        raise DiplolensError(f"it has more than {_MOST_BYTES:,} bytes")
    with path.open("rb") as file, decoded(file, layout.encoding) as text:
        text.reconfigure(errors="strict", newline=None)
        return text.read().removeprefix("\ufeff")


def _main_text(html: str) -> str:
    """A page's paragraphs, with a blank line between them, and without its menus."""
    from selectolax.lexbor import LexborHTMLParser

    tree = LexborHTMLParser(html)
    tree.strip_tags(_NOT_CONTENT)
    for line_break in tree.css("br"):
        line_break.insert_after(" ")
    for block in tree.css(_BLOCKS):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    text = (tree.css_first("main") or tree).text()
    return "\n\n".join(filter(None, (" ".join(part.split()) for part in text.split(_BREAK))))


def _html(path: Path, layout: Layout) -> str:
    return _main_text(_text(path, layout))


def _markdown(path: Path, layout: Layout) -> str:
    from markdown_it import MarkdownIt

    return _main_text(MarkdownIt().enable("table").render(_text(path, layout)))


def _docx(path: Path, layout: Layout) -> str:
    import mammoth

    with zipfile.ZipFile(path) as archive:
        parts = (part for part in archive.infolist() if part.filename.endswith(".xml"))
        if sum(part.file_size for part in parts) > _MOST_BYTES:
            raise DiplolensError(f"it unpacks to more than {_MOST_BYTES:,} bytes")
    with path.open("rb") as file:
        return _main_text(mammoth.convert_to_html(file, convert_image=lambda _: []).value)


def _pdf(path: Path, layout: Layout) -> str:
    import pypdfium2

    with closing(pypdfium2.PdfDocument(path)) as pdf:
        if len(pdf) > _MOST_PAGES:
            raise DiplolensError(f"it has more than {_MOST_PAGES:,} pages")
        pages = [page.get_textpage().get_text_bounded() for page in pdf]
    # PDFium marks a hyphen at the end of a line with a control character.
    text = "\n".join(pages).replace("\r\n", "\n").replace("\x02", "")
    if sum(map(str.isalpha, text)) < _FEWEST_LETTERS_A_PAGE * len(pages):
        raise DiplolensError(
            "it has next to no text, so it may be a scan: put it through OCR first"
        )
    return text


_READERS: dict[str, Callable[[Path, Layout], str]] = {
    ".txt": _text,
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".html", ".htm"), _html),
    ".docx": _docx,
    ".pdf": _pdf,
}
