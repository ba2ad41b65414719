"""Light and dark: colours, the style sheet and tinted icons. A change of theme rebuilds the window."""

import sys
from functools import cache
from string import Template
from typing import NamedTuple

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QColor, QFontInfo, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from dsh_companion.core.resources import RESOURCES


class Colors(NamedTuple):
    base: str
    panel: str
    hover: str
    selection: str
    border: str
    outline: str
    text: str
    muted: str
    faint: str
    accent: str
    danger: str
    warning: str
    success: str
    accent_fill: str = "#4060f0"  # behind white text
    danger_fill: str = "#d13438"


LIGHT = Colors(
    base="#ffffff", panel="#f6f7f9", hover="#eceef2", selection="#e3e9ff", border="#e4e6eb", outline="#d0d4dc",
    text="#1b1d22", muted="#626977", faint="#a0a6b2", accent="#3a59e8", danger="#c92a2f", warning="#9a6200",
    success="#1a8f4c",
)  # fmt: skip
DARK = Colors(
    base="#17181c", panel="#1e2025", hover="#2a2d34", selection="#28315a", border="#2d3037", outline="#41454f",
    text="#e7e9ee", muted="#9aa1af", faint="#656b78", accent="#8da2ff", danger="#ff7b7f", warning="#e8b04a",
    success="#4cc983",
)  # fmt: skip

# Left to itself, Qt may fall back on a serif or a Japanese font.
_CHINESE_FONTS = {"win32": "Microsoft YaHei UI", "darwin": "PingFang SC"}

_current = LIGHT


def colors() -> Colors:
    return _current


def is_dark() -> bool:
    return _current is DARK


def colors_for(setting: str) -> Colors:
    system_is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return DARK if setting == "dark" or (setting == "system" and system_is_dark) else LIGHT


def apply_theme(app: QApplication, setting: str) -> None:
    """Qt's own colour scheme does nothing without a platform theme, so the palette is spelled out as well."""
    global _current  # noqa: PLW0603
    schemes = {"dark": Qt.ColorScheme.Dark, "light": Qt.ColorScheme.Light}
    app.styleHints().setColorScheme(schemes.get(setting, Qt.ColorScheme.Unknown))
    _current = colors_for(setting)
    app.setStyle("Fusion")
    font = app.font()
    font.setFamilies([QFontInfo(font).family(), _CHINESE_FONTS.get(sys.platform, "Noto Sans CJK SC")])
    app.setFont(font)
    app.setPalette(_palette(_current))
    sheet = Template((RESOURCES / "style" / "window.qss").read_text("utf-8"))
    extras = {"images": (RESOURCES / "style").as_posix(), "heading": round(app.font().pointSizeF() * 1.35)}
    app.setStyleSheet(sheet.substitute(_current._asdict() | extras))


def _palette(colors: Colors) -> QPalette:
    role, palette = QPalette.ColorRole, QPalette(QColor(colors.panel), QColor(colors.base))
    writing = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for color, roles in (
        (colors.base, (role.Base,)),
        (colors.panel, (role.AlternateBase, role.ToolTipBase)),
        (colors.text, writing),
        (colors.muted, (role.PlaceholderText,)),
        (colors.accent, (role.Link, role.LinkVisited, role.Accent)),
        (colors.accent_fill, (role.Highlight,)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    for each in writing:
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colors.faint))
    return palette


def icon(name: str, color: str | None = None) -> QIcon:
    """An icon of `resources/icons`, for use at 16 pixels, in the muted text colour unless another is given."""
    return _icon(name, color or _current.muted, _current.faint)


@cache
def _icon(name: str, color: str, disabled: str) -> QIcon:
    made = QIcon(pixmap(name, color))
    made.addPixmap(pixmap(name, color), QIcon.Mode.Selected)
    made.addPixmap(pixmap(name, disabled), QIcon.Mode.Disabled)
    return made


@cache
def pixmap(name: str, color: str = "", size: int = 16) -> QPixmap:
    """Drawn for the sharpest screen."""
    ratio = max((screen.devicePixelRatio() for screen in QGuiApplication.screens()), default=1)
    drawing = (RESOURCES / "icons" / f"{name}.svg").read_bytes().replace(b"currentColor", color.encode())
    made = QPixmap(round(size * ratio), round(size * ratio))
    made.fill(Qt.GlobalColor.transparent)
    with QPainter(made) as painter:
        QSvgRenderer(QByteArray(drawing)).render(painter)
    made.setDevicePixelRatio(ratio)
    return made


def app_icon() -> QIcon:
    return QIcon(pixmap("app", size=128))
