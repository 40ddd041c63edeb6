"""The manual's links lead somewhere, and its lists are complete."""

import re
import runpy

import innately
from tests.docs.pages import PAGES, ROOT, prose, text


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert {ROOT / path for path, _ in links(PAGES[0])} >= set(PAGES[1:])


def test_every_name_that_the_reader_is_sent_to_has_a_docstring():
    names = {name for page in PAGES for name in re.findall(r"help\(innately\.(\w+)\)", text(page))}
    assert names and [name for name in names if not getattr(getattr(innately, name), "__doc__", "")] == []


def test_the_page_on_python_has_every_public_name():
    listed = re.findall(r"`(\w+)", prose(ROOT / "docs/api.md"))
    assert set(innately.__all__) - set(listed) == set()


def test_the_page_of_settings_is_current():
    script = runpy.run_path(str(ROOT / "scripts/settings_page.py"))
    assert text(script["PAGE"]) == script["page"](), "run `make docs`"
