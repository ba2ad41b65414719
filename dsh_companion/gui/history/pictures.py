"""Images from DSH's store, and from nowhere else. Jobs read them: `QImage` is safe on any thread."""

from functools import partial

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QImage, QImageReader

from dsh_companion.core.dsh.attachments import digest_of, image_path
from dsh_companion.core.dsh.events import Attachment
from dsh_companion.core.dsh.home import Home
from dsh_companion.gui.history.blocks import Picture
from dsh_companion.gui.jobs import Jobs

_FORMATS = ("png", "jpeg", "gif", "webp")  # never SVG, which can name other files
_KEPT = 12
_KEEP_ASPECT = Qt.AspectRatioMode.KeepAspectRatio  # named here, so that no job is the first to name it


def find_picture(home: Home, attachment: Attachment) -> Picture | None:
    digest, format = digest_of(attachment.attachment_id), attachment.media_type.removeprefix("image/")
    if not digest or format not in _FORMATS:
        return None
    size = _reader(str(path := image_path(home, digest)), format).size()
    return None if size.isEmpty() else Picture(path, format, size.width(), size.height())


class Pictures(QObject):
    """The last few that were on screen. `arrived`, when one has been decoded."""

    arrived = Signal()

    def __init__(self, parent: QObject, jobs: Jobs) -> None:
        super().__init__(parent)
        self._jobs = jobs
        self.decoded: dict[tuple[Picture, int], QImage | None] = {}

    def get(self, picture: Picture, width: int) -> QImage | None:
        """At least `width` pixels wide, if it has so many. None until it has been decoded."""
        key = picture, min(picture.width, 1 << width.bit_length())  # in steps, so that resizing decodes seldom
        if key not in self.decoded:
            self._jobs.run(lambda _: _decode(*key), partial(self._keep, key), owner=self)
        self.decoded[key] = self.decoded.pop(key, None)
        return self.decoded[key]

    def trim(self, on_screen: int) -> None:
        self.decoded = dict(list(self.decoded.items())[-max(_KEPT, on_screen) :])

    def _keep(self, key: tuple[Picture, int], image: QImage) -> None:
        self.decoded[key] = image
        self.arrived.emit()


def _decode(picture: Picture, width: int) -> QImage:
    reader = _reader(str(picture.path), picture.format)
    size = QSize(picture.width, picture.height).scaled(width, picture.height, _KEEP_ASPECT)
    reader.setScaledSize(size)
    return reader.read()


def _reader(path: str, format: str) -> QImageReader:
    reader = QImageReader(path, format.encode())
    reader.setAutoDetectImageFormat(False)
    return reader
