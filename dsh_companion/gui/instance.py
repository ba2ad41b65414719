"""One window for each home: a second launch raises the first."""

import zlib

from PySide6.QtCore import QObject
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from dsh_companion.core import places
from dsh_companion.core.dsh.home import Home
from dsh_companion.gui.widgets import Handler

_CONNECT_MS = 500


def _name(home: Home) -> str:
    """Made from the cache folder, which is the user's own for that home. A socket's path must be short."""
    return f"dsh-companion-{zlib.crc32(bytes(places.cache_folder(home))):08x}"


def raise_existing(home: Home) -> bool:
    """Connecting is the whole message."""
    socket = QLocalSocket()
    socket.connectToServer(_name(home))
    return socket.waitForConnected(_CONNECT_MS)


def listen(home: Home, parent: QObject, knocked: Handler) -> QLocalServer:
    server = QLocalServer(parent)
    server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)

    def answer() -> None:
        server.nextPendingConnection().deleteLater()
        knocked()

    server.newConnection.connect(answer)
    QLocalServer.removeServer(_name(home))  # what a crash left behind
    server.listen(_name(home))
    return server
