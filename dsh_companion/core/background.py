"""A thread that sleeps between rounds of work."""

import threading


class Background:
    """A subclass loops in `_run`: it waits on `_wake`, and returns once `_stopping` is set."""

    def __init__(self, name: str) -> None:
        self._wake, self._stopping = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def wake(self) -> None:
        """Have the next round begin soon."""
        self._wake.set()

    def _run(self) -> None:
        raise NotImplementedError
