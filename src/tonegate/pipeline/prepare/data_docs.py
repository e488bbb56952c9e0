"""Great Expectations' pages load scripts, styles and a logo from the web. These copies do not."""

import shutil
from pathlib import Path

from lxml import html

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; margin: 2em auto; max-width: 70em; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0; width: 100% }
td, th { border-bottom: 1px solid #ddd; padding: .4em .8em; text-align: left }
.badge { background: #eef; border-radius: 4px; padding: 0 .3em }
.text-danger { color: #b00; font-weight: bold }
.text-success { color: #070 }
"""
# What needs the web or a script to work.
_UNUSABLE = (
    "//script | //link | //style | //img | //iframe | //nav | //footer | //button | //comment()"
    " | //*[contains(@class, 'modal')] | //*[contains(@class, 'col-lg-2')]"
    " | //a[contains(@href, 'collapse')] | //*[contains(@class, 'collapse')]"
)


def publish(site: Path, folder: Path) -> None:
    """One page for each suite's results, and an index."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    index = html.document_fromstring("<head><title>Data Docs</title></head><h1>Data Docs</h1><ul>")
    pages = site / "validations"
    for number, path in enumerate(sorted(pages.rglob("*.html")), 1):
        page = html.document_fromstring(path.read_text("utf-8"))
        for element in page.xpath(_UNUSABLE):
            element.drop_tree()
        for link in page.xpath("//a"):
            link.drop_tag()
        for icon in page.xpath("//i[contains(@class, 'text-danger')]"):
            icon.text = "✗ "
        for icon in page.xpath("//i[contains(@class, 'text-success')]"):
            icon.text = "✓ "
        _write(page, folder / f"{number}.html")
        item = html.fragment_fromstring(f'<li><a href="{number}.html"></a></li>')
        item[0].text = path.relative_to(pages).parts[0]
        item[0].tail = ": failed" if page.find_class("text-danger") else ": passed"
        index.find(".//ul").append(item)
    _write(index, folder / "index.html")


def _write(page: html.HtmlElement, path: Path) -> None:
    style = html.Element("style")
    style.text = _STYLE
    policy = html.Element("meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    page.head[:0] = [html.Element("meta", charset="utf-8"), policy, style]
    path.write_bytes(html.tostring(page, doctype="<!doctype html>", encoding="utf-8"))
