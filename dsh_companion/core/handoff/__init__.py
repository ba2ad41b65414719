"""Handing a session over: the packet, readback, starting the successor, and the watchdog."""
