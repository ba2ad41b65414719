from dsh_companion.gui.shell import Shell


def install(shell: Shell) -> None:
    pass
