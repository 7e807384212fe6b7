"""Slow, obvious versions of the window statistics, and traces to try them on."""

from collections import Counter

import numpy as np

import crnfast as cf
from crnfast.trace import counting

VIEWS = {
    "sequence": tuple,
    "multiset": lambda window: tuple(sorted(window)),
    "set": lambda window: tuple(sorted(set(window))),
}


def naive_histogram(events, n, view, stride):
    return Counter(VIEWS[view](events[start : start + n]) for start in range(0, len(events) - n + 1, stride))


def naive_query(traces, n_types, members, least, before, after, direction, view, stride, exclusive):
    windows = []
    for index, events in enumerate(traces):
        for start in range(0, len(events) - before - after + 1, stride):
            parts = events[start : start + before], events[start + before : start + before + after]
            query, response = parts if direction == "causal" else parts[::-1]
            windows.append((sum(each in members for each in query) >= least, index, start, query, response))
    key = VIEWS[view]
    if exclusive:
        outside = {key(response) for chosen, *_, response in windows if not chosen}
        windows = [(key(rest[-1]) not in outside, *rest) for _, *rest in windows]
    selected = [rest for chosen, *rest in windows if chosen]
    inside = {key(response) for *_, response in selected}
    outside = {key(response) for chosen, *_, response in windows if not chosen}
    counts = np.array([np.bincount(response, minlength=n_types) for *_, response in selected])
    sizes = len(inside - outside), len(outside - inside), len(inside & outside)
    return {
        "n_windows": len(windows),
        "n_selected": len(selected),
        "n_distinct_queries": len({key(query) for _, _, query, _ in selected}),
        "n_distinct_responses": len(inside),
        "fractions": tuple(size / (sum(sizes) or np.nan) for size in sizes),
        "minimum": counts.min(axis=0) if selected else None,
        "maximum": counts.max(axis=0) if selected else None,
        "positions": [[start for of, start, *_ in selected if of == index] for index in range(len(traces))],
    }


def random_events(random, n_types, size):
    """Few or many of the types, the last included, with repeated stretches so that long keys recur."""
    used = np.append(random.integers(0, n_types, random.choice([1, 3, 8, 200])), n_types - 1)
    events = random.choice(used, size)
    if size and random.random() < 0.6:
        events = np.resize(events[: random.integers(1, 300)], size)
        events[random.integers(0, size, size // 100)] = used[0]
    return events.tolist()


def batched(events, n_types, sizes):
    """A trace that hands out its events in batches of the given sizes, over and over."""
    trace = cf.Trace(np.array(events, np.int64), names=map(str, range(n_types)))
    edges = np.resize(sizes, len(events) * len(sizes)).cumsum()
    trace.event_batches = lambda: iter(np.split(trace.events, edges[edges < len(events)]))
    return trace


def always_group_at_once(monkeypatch):
    """Sends small traces down the path meant for millions of distinct keys."""
    monkeypatch.setattr(counting, "SHORT_EVENTS", 0)
    for name, value in [("AT_ONCE_WINDOWS", 1), ("AT_ONCE_LENGTH", 9999), ("SAMPLE_NOVELTY", -1)]:
        monkeypatch.setattr(counting, name, value)
