"""The manual's C++ and GLSL are quoted from the sources, and so compile."""

import re

from support import ROOT


def squeezed(text):
    return " ".join(text.split())


def test_the_worked_examples_are_in_the_sources():
    files = (path for folder in ("csrc", "cuda", "glsl") for path in (ROOT / folder).rglob("*.*"))
    sources = squeezed("".join(path.read_text() for path in files))
    page = (ROOT / "docs/architecture.md").read_text()
    examples = re.findall(r"```(?:cpp|glsl)\n(.*?)```", page, re.DOTALL)
    assert examples
    for example in examples:
        assert squeezed(example) in sources
