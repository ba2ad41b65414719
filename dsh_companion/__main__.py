"""`dsh-companion`: runs a command, or opens the window when there is none."""

import sys

from dsh_companion import ASSISTANT_ARGUMENT


def main() -> int:
    if sys.argv[1:] == [ASSISTANT_ARGUMENT]:
        from dsh_companion.core.catalog.assistants import assist

        assist()
        return 0
    from dsh_companion.cli import main as command_line

    arguments = command_line.parse(sys.argv[1:])
    if arguments.command:
        return command_line.run(arguments)
    from dsh_companion.gui.app import run_window

    return run_window(arguments.home, arguments.sessions_root, arguments.demo)


if __name__ == "__main__":
    sys.exit(main())
