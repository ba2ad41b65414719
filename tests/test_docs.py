import argparse
import re

from dsh_companion.cli.main import build_parser
from tests.support.homes import PROJECT_ROOT

PAGES = [PROJECT_ROOT / "README.md", *(PROJECT_ROOT / "docs").glob("*.md")]


def subparsers(parser):
    return {
        name: sub
        for a in parser._actions
        if isinstance(a, argparse._SubParsersAction)
        for name, sub in a.choices.items()
    }


def spellings(parser, words=()):
    """For each command and option, the ways to write it."""
    yield from (action.option_strings for action in parser._actions if action.option_strings)
    for name, subparser in subparsers(parser).items():
        yield [" ".join((*words, name))]
        yield from spellings(subparser, (*words, name))


def test_the_reference_has_every_command_and_option():
    reference = (PROJECT_ROOT / "docs" / "commands.md").read_text("utf-8")
    parser = build_parser(list(subparsers(build_parser([]))))
    assert [
        ways for ways in spellings(parser) if not any(re.search(rf"[`\[ ]{way}[`\] ]", reference) for way in ways)
    ] == []


def test_links_lead_somewhere():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
