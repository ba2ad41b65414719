#!/usr/bin/env bash
# Runs the Windows code paths on Linux. Needs wine, xvfb-run, micromamba and pip.
#   packaging/wine.sh test [ARGUMENTS OF pytest]   the tests of the core and the command line
#   packaging/wine.sh build                        the PyInstaller app, and its main job
set -euo pipefail
cd "$(dirname "$0")/.."
[ -n "${DISPLAY:-}" ] || exec xvfb-run -a "$PWD/packaging/wine.sh" "$@"

work=$PWD/build/wine
export WINEPREFIX=$work/prefix WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=" LC_ALL=C.UTF-8
unset CI

if [ ! -e "$work/ready" ]; then
  micromamba create -q -y --platform win-64 -p "$work/python" -c conda-forge --override-channels python=3.11
  # pip judges markers by this machine, so what only Windows needs is named. Later PySide6 needs a DLL that Wine lacks.
  wanted=$(python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"])')
  grep -iv 'pyside\|shiboken' packaging/constraints.txt >"$work/constraints.txt"
  # shellcheck disable=SC2086
  python3 -m pip install -q --upgrade --platform win_amd64 --python-version 3.11 --only-binary :all: \
    --target "$work/python/Lib/site-packages" -c "$work/constraints.txt" $wanted PySide6-Essentials==6.9.3 \
    pytest pytest-qt pytest-timeout playwright pyinstaller pillow colorama pefile pywin32-ctypes
  wineboot -i && wine winecfg -v win10
  touch "$work/ready"
fi
WINEPATH="$(winepath -w "$work/python");$(winepath -w "$work/python/Library/bin")"
PYTHONPATH=$(winepath -w "$PWD")
export WINEPATH PYTHONPATH

python() { wine "$work/python/python.exe" "$@" </dev/null 2>&1 | cat; }

case ${1:-} in
  test)
    shift
    [ $# -gt 0 ] || set -- tests/core tests/cli
    python -m pytest -q -p no:cacheprovider --timeout 900 "$@"
    ;;
  build)
    python -m PyInstaller --noconfirm --log-level WARN --workpath build/wine/work --distpath build/wine/dist packaging/dsh-companion.spec
    python packaging/check_frozen.py build/wine/dist/dsh-companion
    ;;
  *) sed -n '2,4s/^# //p' "$0" >&2 && exit 2 ;;
esac
