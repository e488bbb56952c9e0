"""Finds elements in danmaku XML, which is often not well formed.

Comments hold bare `&` and `<`. Strict parsers stop there and recovering ones drop text, so
elements are matched by their own tags, and all that lies between those is taken as text.
"""

import re
from collections.abc import Iterator
from functools import cache
from html.entities import html5

# Each part gives up at the next opening of its own kind, which keeps matching linear.
_REMARK = r"<!--(?:(?!<!--).)*?-->"
_CDATA = r"<!\[CDATA\[(?:(?!<!\[CDATA\[).)*?\]\]>"
_ESCAPES = re.compile(rf"{_CDATA}|&(?:#[0-9]{{1,7}}|#[xX][0-9a-fA-F]{{1,6}}|\w{{2,8}});", re.S)


def elements(xml: str, tag: str) -> Iterator[tuple[str, str]]:
    """Each element's attributes and contents, as written. An unclosed one ends at the next."""
    for match in _element(tag).finditer(xml):
        if match["attributes"] is not None:
            yield match["attributes"], match["contents"] or ""


def attribute(attributes: str, name: str) -> str:
    found = re.search(rf"""\s{name}\s*=\s*["']([^"']*)""", attributes)
    return found[1] if found else ""


def child_text(xml: str, tag: str) -> str:
    return next((unescape(contents).strip() for _, contents in elements(xml, tag)), "")


def unescape(text: str) -> str:
    return _ESCAPES.sub(_unescaped, text) if "&" in text or "<" in text else text


@cache
def _element(tag: str) -> re.Pattern[str]:
    # A bare <d> is somebody's comment: Bilibili's rows always have attributes.
    opening = r"d\s+[\w-]+\s*=" if tag == "d" else rf"{tag}[\s/>]"
    contents = rf"(?:[^<]++|{_CDATA}|<(?!/{tag}\s*>|{opening}|/i>\s*\Z))*+"
    return re.compile(
        rf"{_REMARK}|<(?={opening}){tag}(?P<attributes>[^<>]*+)>(?:(?<=/>)|(?P<contents>{contents}))",
        re.S,
    )


def _unescaped(match: re.Match[str]) -> str:
    escape = match[0]
    if escape.startswith("<"):
        return escape.removeprefix("<![CDATA[").removesuffix("]]>")
    if not escape.startswith("&#"):
        return html5.get(escape[1:], escape)
    code = int(escape[3:-1], 16) if escape[2] in "xX" else int(escape[2:-1])
    return chr(code) if code <= 0x10FFFF else ""
