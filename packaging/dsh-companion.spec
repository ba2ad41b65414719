# One folder with two programs: `dsh-companion-window` has no console, and `dsh-companion` is the command line.
#     pyinstaller --noconfirm packaging/dsh-companion.spec
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_submodules
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

root = Path(SPECPATH).parent
sys.path.insert(0, str(root))

picture = QImage(512, 512, QImage.Format.Format_ARGB32)
picture.fill(0)
with QPainter(picture) as painter:
    QSvgRenderer(str(root / "resources" / "icons" / "app.svg")).render(painter)
icon = str(Path(workpath, "dsh-companion.png"))  # PyInstaller has Pillow turn it into .ico or .icns
picture.save(icon)

analysis = Analysis(
    [str(root / "dsh_companion" / "__main__.py")],
    pathex=[str(root)],
    datas=[
        (str(root / "resources"), "dsh_companion/_resources"),
        (str(root / "LICENSE"), "."),
        (str(root / "packaging" / "dsh-companion.desktop"), "."),
        (icon, "."),
    ],
    hiddenimports=collect_submodules("dsh_companion.cli"),  # each command is imported by its name
    excludes=["tkinter", "PIL", "rich", "setuptools", "mypy", "pydantic"],  # optional imports of our libraries
)
code = PYZ(analysis.pure)
programs = [
    EXE(code, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=None if sys.platform == "linux" else icon)
    for name, console in (("dsh-companion-window", False), ("dsh-companion", True))
]
folder = COLLECT(*programs, analysis.binaries, analysis.datas, name="dsh-companion")
if sys.platform == "darwin":
    BUNDLE(
        folder,
        name="DSH Companion.app",
        icon=icon,
        bundle_identifier="dsh.companion",
        info_plist={"CFBundleExecutable": "dsh-companion-window", "LSBackgroundOnly": False},
    )
