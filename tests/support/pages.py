"""The README and the pages under docs/: their code blocks, links and headings."""

import re
from dataclasses import dataclass

from markdown_it import MarkdownIt
from support.run import ROOT

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


@dataclass
class Block:
    place: str
    language: str
    marks: dict  # the words after the language, as NAME or NAME=VALUE
    text: str

    @property
    def script(self):
        """Its shell commands, if it has any."""
        if self.language == "console":
            return "".join(re.findall(r"^\$ ((?:.*\\\n)*.*\n)", self.text, re.MULTILINE))
        return self.text if self.language == "sh" else ""


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text("utf-8"))


def blocks(page):
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            language, *words = token.info.split() or [""]
            marks = dict(word.partition("=")[::2] for word in words)
            yield Block(f"{page.name}:{token.map[0] + 1}", language, marks, token.content)


def links(page):
    parts = [part for token in tokens(page) for part in token.children or []]
    return [part.attrs[key] for part in parts for key in ("href", "src") if key in part.attrs]


def anchors(page):
    """The names that GitHub gives to its headings."""
    found = tokens(page)
    titles = [text.content for tag, text in zip(found, found[1:]) if tag.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
