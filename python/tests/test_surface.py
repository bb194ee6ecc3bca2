"""What the package shows its users, and the links in the manual."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import oxyhalide as hl

ROOT = Path(__file__).parents[2]
MODULES = [
    module.name
    for module in pkgutil.walk_packages(hl.__path__, "oxyhalide.")
    if "._" not in module.name
]


@pytest.mark.parametrize("name", ["oxyhalide", *MODULES])
def test_a_public_module_shows_no_name_that_it_only_imported(name):
    module = importlib.import_module(name)

    def is_ours(value):
        if inspect.ismodule(value):
            return value.__name__ in MODULES
        owner = getattr(value, "__module__", None) or "oxyhalide"
        return owner.startswith(("oxyhalide", "builtins"))

    public = {name: getattr(module, name) for name in dir(module) if not name.startswith("_")}
    assert [name for name, value in public.items() if not is_ours(value)] == []
    assert set(public) == set(getattr(module, "__all__", public))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_resolves_and_the_readme_lists_every_page():
    broken, reached = [], set()
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/README.md")]:
        text = re.sub(r"`[^`\n]*`", "", prose(page))
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
            if page == ROOT / "README.md":
                reached.add(target)
    assert broken == []
    assert set(ROOT.glob("docs/*.md")) - reached == set()
