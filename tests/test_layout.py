"""What import-linter cannot check about the layout."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
MAX_MODULES = 15


def test_no_folder_has_too_many_modules():
    modules = Counter(
        str(file.parent.relative_to(ROOT))
        for package in ("apps", "scenebroker")
        for file in (ROOT / package).rglob("*.py")
        if file.name != "__init__.py" and file.parent.name != "migrations"
    )
    assert modules["apps/core"]
    assert {folder: count for folder, count in modules.items() if count > MAX_MODULES} == {}


def test_every_path_in_the_architecture_page_exists():
    page = (ROOT / "docs/reference/architecture.md").read_text("utf-8")
    paths = set(re.findall(r"`(\w[\w/]*(?:/|\.py|\.html))`", page))
    assert len(paths) > 30
    # A path is given from the root, or from the package that the sentence is about.
    bases = [ROOT, *ROOT.glob("apps/*"), *ROOT.glob("apps/*/*")]
    assert [path for path in paths if not any((base / path).exists() for base in bases)] == []


def test_no_group_in_a_pattern_is_possessive():
    """Python matches them wrongly before 3.11.5, and Debian 12 has 3.11.2. `(?>…)` is right."""
    files = [file for package in ("apps", "scenebroker") for file in (ROOT / package).rglob("*.py")]
    possessive = re.compile(r"(?<![\\(])\)([*+?]|\{[\d,]+\})\+")
    assert [file for file in files if possessive.search(file.read_text("utf-8"))] == []
