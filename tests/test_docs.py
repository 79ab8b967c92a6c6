"""The manual's examples run, and its generated pages are current."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT, write

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.M | re.S)


def run(*argv):
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, project):
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            write(project / title, text)
        elif language == "python":
            run(sys.executable, "-c", text)
        elif language == "console":
            for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
                command, *expected = step.splitlines()
                printed = run("sh", "-c", command)
                for line in expected:
                    pattern = ".*".join(map(re.escape, line.split("...")))
                    assert re.search(f"^{pattern}$", printed, re.M), f"{command}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / name).read_text(), re.M)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    ("page", "script"),
    [("events", "event_table.py"), ("api", "reference.py"), ("commands", "reference.py")],
)
def test_a_generated_page_is_current(page, script):
    generated = run(sys.executable, ROOT / "scripts" / script, page)
    assert generated == (ROOT / f"docs/{page}.md").read_text(), "run scripts/generate"


def test_the_readme_lists_every_page():
    linked = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in linked] == []


def test_the_demo():
    assert '{"deny": "force-pushing' in run(sys.executable, ROOT / "docs/examples/demo.py")
