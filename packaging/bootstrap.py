"""Sets DSH Companion up in .venv, with nothing but Python 3.11 or later, and then runs or tests it.

python packaging/bootstrap.py run [ARGUMENTS OF dsh-companion]
python packaging/bootstrap.py test [ARGUMENTS OF pytest]
"""

import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"

# For each package manager: how to ask whether a package is there, how to install, what Qt needs, what the tests add.
MANAGERS = {
    "apt-get": (
        ["dpkg-query", "--show", "--showformat=${db:Status-Status}"],
        "apt-get update && apt-get install -y --no-install-recommends",
        """libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0 libx11-6 libgssapi-krb5-2 libbrotli1
        libxkbcommon-x11-0 libx11-xcb1 libxcb-cursor0 libxcb-icccm4 libxcb-util1 libxcb-image0 libxcb-keysyms1
        libxcb-randr0 libxcb-render0 libxcb-render-util0 libxcb-shape0 libxcb-shm0 libxcb-sync1 libxcb-xfixes0
        libxcb-xkb1 fonts-dejavu-core fonts-noto-cjk""",
        "bubblewrap chromium dbus-x11 git openbox pcmanfm trayer xauth xdotool xvfb",
    ),
    "dnf": (
        ["rpm", "--quiet", "--query"],
        "dnf install -y",
        """libglvnd-egl libglvnd-glx glib2 fontconfig dbus-libs libxkbcommon-x11 libX11-xcb xcb-util-cursor xcb-util-wm
        xcb-util-keysyms google-noto-sans-cjk-fonts""",
        "bubblewrap chromium dbus-x11 git openbox pcmanfm xdotool xorg-x11-server-Xvfb",
    ),
    "pacman": (
        ["pacman", "--query", "--quiet"],
        "pacman -S --needed --noconfirm",
        "libglvnd glib2 fontconfig dbus libxkbcommon-x11 xcb-util-cursor xcb-util-wm xcb-util-keysyms noto-fonts-cjk",
        "bubblewrap chromium git openbox pcmanfm xdotool xorg-server-xvfb",
    ),
}


def output_of(*command: str) -> str | None:
    """None if the command fails."""
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
    return result.stdout if result.returncode == 0 else None


def install_system_packages(testing: bool) -> None:
    manager = next(filter(shutil.which, MANAGERS), None) if sys.platform == "linux" else None
    if manager is None:
        return
    query, install, for_qt, for_tests = MANAGERS[manager]

    def is_installed(package: str) -> bool:
        if manager != "apt-get":
            return output_of(*query, package) is not None
        # Newer releases add "t64" to the names of some libraries.
        return any((output_of(*query, name) or "").startswith("installed") for name in (package, package + "t64"))

    wanted = for_qt.split() + (for_tests.split() if testing else [])
    wanted += ["python3-venv"] if manager == "apt-get" and not importlib.util.find_spec("ensurepip") else []
    missing = [package for package in wanted if not (shutil.which(package) or is_installed(package))]
    if not missing:
        return
    command = ["env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", f"{install} {' '.join(missing)}"]
    as_root = command if os.geteuid() == 0 else ["sudo", *command]
    may_install = os.geteuid() == 0 or (shutil.which("sudo") and output_of("sudo", "-n", "true") is not None)
    if not may_install or subprocess.run(as_root, stdout=sys.stderr, check=False).returncode:
        sys.exit(f"Some system packages are missing. Install them, then run this again:\n\n  {shlex.join(as_root)}\n")


def install_python_packages(testing: bool) -> None:
    """Only when what is wanted has changed, so that later starts are quick."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / ("installed-for-tests" if testing else "installed")
    if stamp.exists() and stamp.read_text() == wanted:
        return
    if not shutil.which("pip", path=SCRIPTS):
        run(sys.executable, "-m", "venv", VENV)
    print("Installing the Python packages into .venv ...", file=sys.stderr, flush=True)
    run(SCRIPTS / "python", "-m", "pip", "install", "-q", "-c", CONSTRAINTS, "-e", ".[test]" if testing else ".")
    run(SCRIPTS / "python", "-m", "compileall", "-q", "dsh_companion")
    stamp.write_text(wanted)


def run(*command: str | Path, folder: Path = ROOT) -> None:
    if status := subprocess.run(command, cwd=folder, check=False).returncode:
        sys.exit(status)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("DSH Companion needs Python 3.11 or later.")
    action, *arguments = sys.argv[1:] or [""]
    if action not in ("run", "test"):
        sys.exit(__doc__)
    install_system_packages(testing=action == "test")
    install_python_packages(testing=action == "test")
    if action == "run":
        run(SCRIPTS / "dsh-companion", *arguments, folder=Path.cwd())
    else:
        run(SCRIPTS / "python", "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "4", *arguments)


if __name__ == "__main__":
    main()
