"""The manual's examples run, and its generated page is current."""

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


def test_the_event_table_is_current():
    generated = run(sys.executable, ROOT / "scripts/event_table.py")
    assert generated == (ROOT / "docs/events.md").read_text()


def test_the_demo():
    assert '{"deny": "force-pushing' in run(sys.executable, ROOT / "docs/examples/demo.py")
