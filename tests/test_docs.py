"""The manual's links, its lists of keys, and its guides, which are run as a reader would."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import typer.main

from recoexp.cli import app
from recoexp.config import Model
from recoexp.evaluation.entry import MethodEntry
from recoexp.loading.spec import DatasetSpec
from recoexp.methods.registry import NAMES
from recoexp.studies.kinds import kind_named
from tests.conftest import ROOT, posix_only, run_recoexp
from tests.execution.lab import slow

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
NUMBER = re.compile(r"(\d+(?:\.\d+)?)")


def prose(path):
    return BLOCK.sub("", path.read_text("utf-8"))


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((\S+?)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page_and_the_configs_name_only_those():
    pages = {f"docs/{path.name}" for path in PAGES[2:]}
    assert pages == set(re.findall(r"docs/[\w-]+\.md", prose(PAGES[0])))
    for config in ROOT.glob("configs/**/*.yaml"):
        assert set(re.findall(r"docs/[\w-]+\.md", config.read_text("utf-8"))) <= pages, config


def code_words(*names):
    text = "".join((ROOT / "docs" / name).read_text("utf-8") for name in names)
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"`+([^`]+)`+", text))))


def keys_of(model):
    """With those of the sections inside it."""
    keys = set()
    for name, field in model.model_fields.items():
        keys.add(field.alias or name)
        if isinstance(field.annotation, type) and issubclass(field.annotation, Model):
            keys |= keys_of(field.annotation)
    return keys


def test_the_reference_has_every_method_and_key():
    assert set(NAMES) <= code_words("methods.md")
    assert keys_of(DatasetSpec) <= code_words("data.md")
    assert keys_of(MethodEntry) <= code_words("config.md")
    named = code_words("config.md", "results.md", "select-and-segment.md")
    for kind in ("sweep", "compare", "select", "segment"):
        assert keys_of(kind_named(kind).Config) <= named


def test_the_reference_has_every_command_and_option():
    named = code_words("commands.md")
    for name, command in typer.main.get_command(app).commands.items():
        options = {option for each in command.params for option in each.opts if option[0] == "-"}
        assert {name, *options} <= named


def is_in(line, output):
    """Spaces do not count, and a number may be off by what another kind of CPU does to it."""
    parts = NUMBER.split(" ".join(line.split()))
    pattern = NUMBER.pattern.join(map(re.escape, parts[::2]))
    shown = [
        pytest.approx(float(number), abs=1.5 * 10.0 ** -len(number.partition(".")[2]), rel=1e-4)
        if "." in number
        else int(number)
        for number in parts[1::2]
    ]
    matches = re.finditer(pattern, " ".join(output.split()))
    return any(list(map(float, match.groups())) == shown for match in matches)


def output_of(command, folder):
    program, *arguments = shlex.split(command)
    if program == "recoexp":
        done = run_recoexp(*arguments, cwd=folder)
    else:
        if program == "python":
            command = shlex.join([sys.executable, *arguments])
        done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def follow(guide, folder):
    """Save each block that begins with its file's name, and run each command."""
    shown = 0
    for language, text in BLOCK.findall((ROOT / "docs" / guide).read_text("utf-8")):
        if language != "console":
            (folder / text.split()[1]).write_text(text, "utf-8")
            continue
        for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
            command, *lines = step.splitlines()
            output = output_of(command, folder)
            for line in filter(None, lines):
                assert is_in(line, output), f"{line}\nis not in\n{output}"
                shown += 1
    assert shown > 5


def test_the_guide_to_a_term_project_shows_its_real_output(tmp_path):
    follow("term-project.md", tmp_path)
    for name in re.findall(r"`([\w/-]+\.(?:png|csv))`", prose(ROOT / "docs/term-project.md")):
        assert (tmp_path / "results/project" / name).exists()


@slow
@posix_only
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_guide_to_a_paper_shows_its_real_output(tmp_path):
    follow("paper.md", tmp_path)


@slow
@posix_only
def test_the_guide_to_a_click_log_shows_its_real_output(tmp_path, real_data):
    source = real_data / "movietweetings/ratings.dat.gz"
    log = pd.read_csv(source, sep="::", engine="python", header=None, dtype=str)
    time = pd.to_datetime(log[3].astype(int), unit="s")
    clicks = pd.DataFrame({"user": log[0], "item": log[1], "time": time})
    clicks.to_csv(tmp_path / "clicks.csv", index=False)
    follow("click-log.md", tmp_path)
