"""`doctor`."""

import sys
from argparse import ArgumentParser, Namespace

from dsh_companion.cli.changing import add_queue_option, apply
from dsh_companion.cli.console import changing, open_catalog, print_json, say, warn
from dsh_companion.core.changes.change import Change
from dsh_companion.core.doctor.examine import examine
from dsh_companion.core.doctor.finding import Finding, Option
from dsh_companion.core.dsh.home import typed_path
from dsh_companion.core.errors import Refused
from dsh_companion.core.files import usual_spelling
from dsh_companion.core.host.status import look
from dsh_companion.core.i18n import tr


def configure_doctor(parser: ArgumentParser) -> None:
    parser.add_argument("--fix", action="store_true", help=tr("mend the faults; the originals are kept in the trash"))
    parser.add_argument("--choose", action="append", default=[], metavar="OPTION",
                        help=tr("answer a question of the doctor's, such as which copy to keep"))  # fmt: skip
    add_queue_option(changing(parser, _doctor))


def _doctor(arguments: Namespace) -> int:
    catalog = open_catalog(arguments)
    findings = examine(catalog.home, catalog.refresh())
    if not (arguments.fix or arguments.choose):
        _report(arguments, findings)
        return 0
    options = [option for finding in findings for option in finding.options]
    for text in arguments.choose:
        if not any(_names(text, option) for option in options):
            raise Refused(tr("“{text}” is none of the options that the doctor offers.", text=text))
    changes, left = list[Change](), list[Finding]()
    for finding in findings:
        if finding.mend:
            changes.append(finding.mend)
        elif chosen := _chosen(arguments, finding):
            changes += chosen.changes
        else:
            left.append(finding)
    status = apply(arguments, catalog, changes) if changes or arguments.json or not left else 0
    if changes and not arguments.dry_run and status == 0:
        if not arguments.queue:  # one fault may have hidden another
            left = examine(catalog.home, catalog.refresh())
        if look(catalog.home).running:
            warn(tr("If DSH still shows no sessions, restart it."))
    for finding in left:
        warn("\n".join([tr("Left alone:"), *_lines(finding)]))
    return 1 if status or (not arguments.dry_run and any(finding.alarming for finding in left)) else 0


def _report(arguments: Namespace, findings: list[Finding]) -> None:
    if arguments.json:
        print_json([_json(finding) | symptom._asdict() for finding in findings for symptom in finding.symptoms])
        return
    say("\n\n".join("\n".join(_lines(finding)) for finding in findings) or tr("The doctor found no faults."))
    if any(finding.mend for finding in findings):
        say("\n" + tr("To mend this, run “dsh-companion doctor --fix”."))


def _json(finding: Finding) -> dict[str, object]:
    return {
        "title": finding.title,
        "fatal": finding.fatal,
        "mend": finding.mend and finding.mend.describe(),
        "options": [{"name": option.name, "label": option.label} for option in finding.options],
    }


def _lines(finding: Finding) -> list[str]:
    lines = [line for symptom in finding.symptoms for line in (str(symptom.path), f"  {symptom.problem}")]
    if finding.mend:
        lines.append(f"  → {finding.mend.describe()}")
    if finding.options:
        lines.append("  " + tr("To choose, run “dsh-companion doctor --fix” with one of these:"))
    for option in finding.options:
        lines += [f'    --choose "{option.name}"', *(f"        {line}" for line in (option.label, *option.details))]
    return lines


def _names(text: str, option: Option) -> bool:
    return option.name in (text.strip(), usual_spelling(str(typed_path(text))))


def _chosen(arguments: Namespace, finding: Finding) -> Option | None:
    named = [option for option in finding.options if any(_names(text, option) for text in arguments.choose)]
    if len(named) > 1:
        raise Refused(tr("Choose only one option for “{title}”.", title=finding.title))
    if named or not finding.options or arguments.yes or arguments.dry_run or not (sys.stdin and sys.stdin.isatty()):
        return next(iter(named), None)
    numbered = {str(number): option for number, option in enumerate(finding.options, 1)}
    warn(f"{finding.title}: {finding.symptoms[0].problem}")
    for number, option in numbered.items():
        warn("\n     ".join([f"  {number}. {option.label}", *option.details, option.name]))
    print(tr("Choose a number, or press Enter to leave it alone: "), end="", file=sys.stderr, flush=True)
    return numbered.get(sys.stdin.readline().strip())
