"""The table: each row's goal, and whether this run met it."""

# Work; our figure; DSH's figure; the least ratio.
RATIOS = [
    ("Launch to a filled window", "launch", "start", 7),
    ("First ever launch to a filled window", "first launch", "start", 4),
    ("Refresh the list, window", "refresh", "list", 15),
    ("`list --json`", "cli list", "list", 4),
    ("Huge session: first page", "page", "open", 15),
    ("Huge session: whole outline, with token figures", "outline", "open", 4),
    ("Delete one exchange, window", "cut", "open", 1),
    ("Delete one exchange, command", "cli cut", "open", 1),
    ("`readback index`", "cli readback", "open", 3),
    ("Build the search index, window", "index", "index", 40),
    ("Search query, window", "query", "query", 40),
    ("Export the huge session, window", "export", "export", 5),
    ("Export the huge session, command", "cli export", "export", 5),
    ("Memory with the huge session open", "memory", "memory", 4),
]
# Work; our figure; its limit, if it has one.
LIMITS = [
    ("A new prompt in DSH shows in the window", "follow", 0.5),
    ("Longest stall of the GUI thread", "stall", 0.05),
    ("Ten times the sessions, worst of launch, refresh and `list`", "growth", 12),
    ("Idle, watching", "idle", 0.5),
    ("Stop and delete, with four kinds of work", "cli stop", 2),
    ("Trash half the sessions, window", "trash", 3),
    ("Trash half the sessions, command", "cli trash", 3),
    ("Memory for exporting the huge session", "cli export memory", 150),
    ("Restore them, window", "restore", None),
    ("Restore them, command", "cli restore", None),
    ("Import the huge session, window", "import", None),
    ("Import the huge session, command", "cli import", None),
    ("Clean-up survey, window", "survey", None),
    ("Clean-up survey, command", "cli survey", None),
    ("Draft the huge session's packet, window", "draft", None),
    ("Draft the huge session's packet, command", "cli draft", None),
    ("`list --json` with no cache", "cli cold list", None),
    ("`search` with no cache", "cli index", None),
    ("`search`", "cli query", None),
]


def _figure(name, value):
    if "memory" in name:
        return f"{value:.0f} MB"
    if name in ("idle", "growth"):
        return f"{value:.2f}% of a core" if name == "idle" else f"{value:.1f}×"
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def print_report(options, theirs, ours, small):
    stalls = {name.removeprefix("stall "): value for name, value in ours.items() if name.startswith("stall ")}
    scaled = ("first launch", "launch", "refresh", "cli list", "cli cold list")
    ours = ours | {"stall": max(stalls.values()), "growth": max(ours[name] / small[name] for name in scaled)}
    print(f"\n{options.sessions:,} sessions, a huge one of {options.huge_turns:,} turns, seed {options.seed}\n")
    print("| Work | Ours | DSH | Ratio | Goal | Met |\n|---|--:|--:|--:|--:|---|")
    for work, name, against, goal in RATIOS:
        ratio = theirs[against] / ours[name]
        figures = f"{_figure(name, ours[name])} | {_figure(name, theirs[against])} | {ratio:.1f}× | {goal}×"
        print(f"| {work} | {figures} | {'yes' if ratio >= goal else '**no**'} |")
    for work, name, usual_limit in LIMITS:
        limit = usual_limit * max(1, options.sessions / 2000) if name.endswith("trash") else usual_limit  # for 1,000
        verdict = f"under {_figure(name, limit)} | {'yes' if ours[name] < limit else '**no**'}" if limit else " | "
        print(f"| {work} | {_figure(name, ours[name])} | | | {verdict} |")
    worst = sorted(stalls, key=stalls.get, reverse=True)[:6]
    print("\nLongest stalls: " + ", ".join(f"{name} {_figure(name, stalls[name])}" for name in worst))
