"""Where a path diagram's boxes, arrows and labels go, in inches, so that none covers another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.numerics.arrays import Array

_ALONG = np.linspace(0, 1, 161)[:, None]
_BENDS = (0, *(sign * size for size in np.arange(0.04, 1.3, 0.04) for sign in (1, -1)))


@dataclass(frozen=True)
class Arrow:
    """A covariance is `two_headed`."""

    source: str
    target: str
    label: str
    two_headed: bool = False


@dataclass(frozen=True)
class Layout:
    """Boxes and labels are (x, y, half width, half height); a curve is its points."""

    boxes: dict[str, Array]
    curves: list[Array]
    labels: list[Array]


def inside(points: Array, boxes: Array, margin: Array | float = 0.0) -> Array:
    """For each point and each box."""
    return np.asarray((np.abs(points[:, None, :2] - boxes[:, :2]) < boxes[:, 2:] + margin).all(axis=-1))


def _columns(names: Sequence[str], arrows: Sequence[Arrow]) -> list[list[str]]:
    """By the longest path that leads to each variable."""
    depth, paths = dict.fromkeys(names, 0), [arrow for arrow in arrows if not arrow.two_headed]
    for _ in names:
        for arrow in paths:
            depth[arrow.target] = min(max(depth[arrow.target], depth[arrow.source] + 1), len(names))
    columns = [[name for name in names if depth[name] == level] for level in sorted(set(depth.values()))]
    place: dict[str, float] = {}
    for column in columns:
        column.sort(
            key=lambda name: np.mean([place[a.source] for a in paths if a.target == name and a.source in place] or [0])
        )
        place |= {name: (i + 0.5) / len(column) for i, name in enumerate(column)}
    return columns


def _boxes(texts: Mapping[str, str], arrows: Sequence[Arrow]) -> dict[str, Array]:
    columns = _columns(list(texts), arrows)
    lines = [text.split("\n") for text in texts.values()]
    width, height = max(0.035 * len(line) + 0.13 for each in lines for line in each), 0.1 + 0.075 * max(map(len, lines))
    crowd = max(
        np.bincount(
            [i for i, column in enumerate(columns) for a in arrows if a.target in column and not a.two_headed],
            minlength=1,
        )
    )
    tallest, last = max(map(len, columns)), len(columns) - 1
    chain = last > 1 and all(len(column) == 1 for column in columns[1:])
    across = 2 * width + (0.95 + 0.03 * crowd if chain else min(1.2 + 0.1 * crowd, 3.5))
    tall = max(tallest * (2 * height + 0.16), min(tallest * (2 * height + 0.5), 5), 0.2 * crowd)
    boxes = {}
    for i, column in enumerate(columns):
        # A middle column leaves a lane for the paths that pass it; a chain stands on an arch, so its paths are chords.
        slots = (
            [j for j in range(len(column) + 1) if j != (len(column) + 1) // 2]
            if 0 < i < last and not chain
            else range(len(column))
        )
        count = len(column) + (0 < i < last and not chain)
        for name, slot in zip(column, slots, strict=True):
            y = -(slot + 0.3 * chain) * 0.9 * (count > 1) if chain else tall * (0.5 - (slot + 0.5) / count)
            x = across * last * (1 - np.cos(np.pi * i / last)) / 2.4 if chain else across * i
            boxes[name] = np.array(
                [x, y + (np.sin(np.pi * i / last) * (0.45 * last + 0.2) if chain else 0), width, height]
            )
    return boxes


def _curve(arrow: Arrow, boxes: Mapping[str, Array], others: Sequence[Array]) -> Array:
    """The straightest curve that meets no other box."""
    ends = np.array([boxes[arrow.source], boxes[arrow.target]])
    obstacles = np.array([box for name, box in boxes.items() if name not in (arrow.source, arrow.target)]).reshape(
        -1, 4
    )
    start, stop = ends[0, :2], ends[1, :2]
    if (
        not arrow.two_headed
        and abs(stop[0] - start[0]) > 2 * ends[0, 2] + 0.6
        and abs(stop[1] - start[1]) < 2.5 * abs(stop[0] - start[0])
    ):
        side, lean = (
            np.sign(stop[0] - start[0]),
            np.tanh((stop[1] - start[1]) / abs(stop[0] - start[0]) * 2) * ends[0, 3],
        )
        start, stop = start + np.array([side * ends[0, 2], lean]), stop - np.array([side * ends[0, 2], lean])
    normal, best = np.array([stop[1] - start[1], start[0] - stop[0]]), (np.inf, np.array([start, stop]))
    for bend in _BENDS[13:] if arrow.two_headed else _BENDS:
        points = (1 - _ALONG) * start + _ALONG * stop + 2 * _ALONG * (1 - _ALONG) * bend * normal
        points = points[~inside(points, ends, 0.015).any(axis=1)]
        repeated = any(
            np.abs(points[len(points) // 2] - other[len(other) // 2]).max() < 0.1
            and np.abs(points[0] - other[-1]).max() < 0.1
            for other in others
        )
        hits = inside(points, obstacles, 0.05).sum() + repeated
        best = (hits, points) if hits < best[0] else best
        if not hits:
            break
    return best[1]


def lay_out(texts: Mapping[str, str], arrows: Sequence[Arrow]) -> Layout:
    boxes, curves, labels = _boxes(texts, arrows), list[Array](), dict[int, Array]()
    for arrow in arrows:
        curves.append(_curve(arrow, boxes, curves))
    # Short arrows choose first: clear of boxes and labels, then of other arrows, then central.
    for i in sorted(range(len(arrows)), key=lambda i: float(np.linalg.norm(curves[i][0] - curves[i][-1]))):
        size, curve = np.array([0.034 * len(arrows[i].label) + 0.03, 0.075]), curves[i]
        spots = np.column_stack([curve, np.tile(size, (len(curve), 1))])
        lines = np.concatenate([np.zeros((0, 2)), *(other[::2] for j, other in enumerate(curves) if j != i)])
        covered = inside(curve, np.array([*boxes.values(), *labels.values()]), size + 0.02).sum(axis=1)
        crossed = np.minimum(inside(lines, spots, 0.01).sum(axis=0), 6)
        labels[i] = spots[np.argmin(100 * covered + crossed + 4 * np.abs(np.linspace(-1, 1, len(curve))) ** 2)]
    return Layout(boxes, curves, [labels[i] for i in range(len(arrows))])
