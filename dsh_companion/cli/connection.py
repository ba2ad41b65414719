"""`status`, `connect` and `disconnect`."""

from argparse import ArgumentParser, Namespace

from dsh_companion.cli.console import changing, confirm, open_catalog, open_home, print_json, reporting, say, warn
from dsh_companion.core.catalog.sweep import sweep
from dsh_companion.core.dsh.home import Home
from dsh_companion.core.host import install
from dsh_companion.core.host.status import HostStatus, look
from dsh_companion.core.i18n import tr


def configure_status(parser: ArgumentParser) -> None:
    reporting(parser, _status)


def configure_connect(parser: ArgumentParser) -> None:
    changing(parser, _connect)


def configure_disconnect(parser: ArgumentParser) -> None:
    changing(parser, _disconnect)


def _status(arguments: Namespace) -> None:
    _print(arguments, open_catalog(arguments).home)


def _connect(arguments: Namespace) -> int:
    home = open_home(arguments)
    if install.installed_version(home) is None and not _agreed(arguments, install.explanation()):
        return 0
    if not arguments.dry_run:
        install.connect(home)
    host = _print(arguments, home)
    if host.running and not host.connected and not arguments.dry_run:
        warn(install.not_loaded_sentence())
        return 1
    return 0


def _disconnect(arguments: Namespace) -> None:
    home = open_home(arguments)
    if _agreed(arguments, tr("This removes the plugin and its line in cordis.patch.yml.")):
        install.disconnect(home)
        _print(arguments, home)


def _agreed(arguments: Namespace, action: str) -> bool:
    if not arguments.dry_run:
        confirm(arguments, [action])
    elif arguments.json:
        print_json({"dry_run": True, "planned": [{"action": action}]})
    else:
        say(action)
    return not arguments.dry_run


def _print(arguments: Namespace, home: Home) -> HostStatus:
    host = look(home, sweep(home))
    if arguments.json:
        facts = {"running": host.running, "connected": host.connected, "installed": host.installed}
        print_json(facts | {"hosts": len(host.bridges), "problem": host.trouble, "home": str(home.root)})
    else:
        say(" ".join(filter(None, [host.sentence, host.trouble])))
    return host
