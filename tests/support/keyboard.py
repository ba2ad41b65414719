"""Using the window without a mouse."""


def tab_stops(driver, start, count):
    """The names of the controls that Tab reaches from `start`."""
    stops = [start]
    for _ in range(count):
        driver.press("Tab", stops[-1])
        stops.append(start.window().focusWidget())
    return [stop.accessibleName() or stop.text() for stop in stops[1:]]
