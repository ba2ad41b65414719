import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from dsh_companion.gui.history import HistoryFeature

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


class Reading:
    """The History tab, used by what it shows."""

    def __init__(self, driver):
        self.driver, self.qtbot, self.wait = driver, driver.qtbot, driver.wait
        driver.window.showNormal()
        driver.window.resize(1280, 720)
        self.feature = driver.window.findChild(HistoryFeature)

    def __getattr__(self, name):
        return getattr(self.feature.view, name)

    def open(self, title):
        self.driver.select(title)
        return self.settle()

    def settle(self):
        self.wait(lambda: self.reader.has_outline and not self.driver.shell.jobs.running)
        return self

    def words_of(self, block):
        document = self.transcript.typesetter.setting(block).document
        return document.toPlainText() if document else ""

    @property
    def on_screen(self):
        return "\n".join(self.words_of(placed.block) for placed in self.transcript.strip.visible)

    @property
    def lines(self):
        return [line.text for line in self.outline.lines]

    @property
    def struck(self):
        return [row.number for row in self.reader.rows if row.deleted]

    def find(self, words):
        """The block on screen that has them, once there is one."""
        strip = self.transcript.strip
        return self.wait(lambda: [placed for placed in strip.visible if words in self.words_of(placed.block)])[0]

    def point_at(self, words, at_end=False):
        placed = self.find(words)
        _, origin, document = self.transcript.typesetter.setting(placed.block)
        found = document.find(words)
        found.setPosition(found.selectionEnd() if at_end else found.selectionStart())
        line = found.block().layout().lineForTextPosition(found.positionInBlock())
        within = QPointF(line.cursorToX(found.positionInBlock())[0] + 1, line.y() + line.height() / 2)
        corner = document.documentLayout().blockBoundingRect(found.block()).topLeft()
        return (QPointF(self.transcript.margin, placed.y) + origin + corner + within).toPoint()

    def click(self, words):
        self.qtbot.mouseClick(self.transcript.viewport(), LEFT, pos=self.point_at(words))

    def hover(self, widget, at):
        """Through the window: given a widget, Qt moves the system's cursor, which cannot leave the screen."""
        window = widget.window()
        QTest.mouseMove(window.windowHandle(), widget.mapTo(window, at))

    def pick(self, *texts, x=60):
        """Click lines of the outline."""
        for nth, text in enumerate(texts):
            self.wait(lambda text=text: text in self.lines)
            index = self.outline.model().index(self.lines.index(text), 0)
            self.outline.scrollTo(index)
            at = QPoint(x, self.outline.visualRect(index).center().y())
            modifier = Qt.KeyboardModifier.ControlModifier if nth else PLAIN
            self.qtbot.mouseClick(self.outline.viewport(), LEFT, modifier, at)
        self.settle()

    def turn_wheel(self, widget, notches):
        """Positive is up."""
        at, turned, phase = QPointF(5, 50), QPoint(0, 120 * notches), Qt.ScrollPhase.NoScrollPhase
        QApplication.sendEvent(
            widget, QWheelEvent(at, at, QPoint(), turned, Qt.MouseButton.NoButton, PLAIN, phase, False)
        )


@pytest.fixture
def read(launch):
    """Opens the window, and in it the session with that title."""

    def start(title=None, **settings):
        reading = Reading(launch(**settings))
        return reading.open(title) if title else reading

    return start
