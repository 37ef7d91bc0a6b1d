"""This module places a path diagram's boxes, arrows and labels so that none covers another.

All lengths are in inches. A box is an array of its centre's x and y, its half width and its half height.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lineal.display.page import FIGURE_INCHES
from lineal.display.plots.style import wrapped
from lineal.numerics.arrays import Array

# A curve is drawn through the points at these fractions of the way from its start to its end.
_FRACTIONS = np.linspace(0, 1, 161)[:, None]
# A bend is the sideways shift of a curve's control point, as a fraction of the distance between its ends.
# Bends are tried from the straightest on, and a covariance is always visibly curved.
_BENDS = (0, *(sign * size for size in np.arange(0.04, 1.3, 0.04) for sign in (1, -1)))
_COVARIANCE_BENDS = _BENDS[13:]
_MOST_TALL_BOXES = 9
_MOST_BOXES_OF_TWO_LINES = 20
_MOST_HEIGHT = 7.3


@dataclass(frozen=True)
class Arrow:
    """An arrow is a path from one variable to another, or their covariance if it is `two_headed`."""

    source: str
    target: str
    label: str
    two_headed: bool = False


@dataclass(frozen=True)
class Layout:
    """A layout says where everything in a diagram goes.

    Attributes:
        texts: What is written in each variable's box.
        boxes: The box of each variable.
        curves: The points along each arrow, with a row of x and y for each.
        labels: The box of each arrow's label.
    """

    texts: dict[str, str]
    boxes: dict[str, Array]
    curves: list[Array]
    labels: list[Array]


def lay_out(labels: Mapping[str, str], arrows: Sequence[Arrow]) -> Layout:
    """Place the boxes, then route the arrows around them, and then label the arrows."""
    paths = [arrow for arrow in arrows if not arrow.two_headed]
    columns = _assign_columns(list(labels), paths)
    _order_within_columns(columns, paths)
    columns = _with_specific_factors_last(columns, paths)
    texts = {name: _box_text(labels[name], len(column), len(columns)) for column in columns for name in column}
    boxes = _place_boxes(columns, texts, paths)
    curves: list[Array] = []
    for arrow in arrows:
        curves.append(_route(arrow, boxes, curves))
    return Layout(texts, boxes, curves, _place_labels(arrows, boxes, curves))


def _box_text(label: str, n_in_column: int, n_columns: int) -> str:
    """The boxes of a crowded column are wide and low, so that the column fits the page."""
    if n_in_column <= _MOST_TALL_BOXES:
        return wrapped(label, 16 if n_columns <= 3 else 12)
    return wrapped(label, 38 if n_columns == 2 else 22, lines=2 if n_in_column <= _MOST_BOXES_OF_TWO_LINES else 1)


def inside(points: Array, boxes: Array, margin: Array | float = 0.0) -> Array:
    """Tell whether each point (a row of the answer) lies in each box (a column), once that is grown by a margin."""
    distances = np.abs(points[:, None, :2] - boxes[:, :2])
    return np.asarray((distances < boxes[:, 2:] + margin).all(axis=-1))


def _place_boxes(columns: list[list[str]], texts: Mapping[str, str], paths: Sequence[Arrow]) -> dict[str, Array]:
    """Place the boxes in columns, so that paths run from left to right. Those of a column have one size."""
    sizes = [_box_half_size([texts[name] for name in column]) for column in columns]
    # The more paths lead into a variable, the more room their labels need.
    most_incoming = max(sum(path.target in column for path in paths) for column in columns)
    is_chain = len(columns) > 2 and all(len(column) == 1 for column in columns[1:])
    if is_chain:
        sizes = [_box_half_size(list(texts.values()))] * len(columns)
        centres = _centres_on_arch(columns, sizes[0][0], most_incoming)
    else:
        centres = _centres_in_columns(columns, sizes, most_incoming)
    boxes: dict[str, Array] = {}
    for column, size in zip(columns, sizes, strict=True):
        boxes |= {name: np.array([*centres[name], *size]) for name in column}
    return boxes


def _assign_columns(names: Sequence[str], paths: Sequence[Arrow]) -> list[list[str]]:
    """Group the variables into columns, by the length of the longest route that leads to each."""
    depth = dict.fromkeys(names, 0)
    for _ in names:
        for path in paths:
            longest = max(depth[path.target], depth[path.source] + 1)
            depth[path.target] = min(longest, len(names))  # A feedback loop would deepen without end.
    columns = []
    for level in sorted(set(depth.values())):
        columns.append([name for name in names if depth[name] == level])
    return columns


def _order_within_columns(columns: list[list[str]], paths: Sequence[Arrow]) -> None:
    """Sort each column, in place, by the mean height of each variable's sources, so that few paths cross."""
    heights: dict[str, float] = {}

    def mean_source_height(name: str) -> float:
        sources = [heights[path.source] for path in paths if path.target == name and path.source in heights]
        return float(np.mean(sources)) if sources else 0

    for column in columns:
        column.sort(key=mean_source_height)
        for position, name in enumerate(column):
            heights[name] = (position + 0.5) / len(column)


def _with_specific_factors_last(columns: list[list[str]], paths: Sequence[Arrow]) -> list[list[str]]:
    """Put a bifactor model's items between the general factor and the specific ones, so that no paths cross."""
    if len(columns) != 2:
        return columns
    sources, items = columns
    targets = {name: [path.target for path in paths if path.source == name] for name in sources}
    general = [name for name in sources if len(targets[name]) == len(items)]
    specific = [name for name in sources if name not in general]
    grouped = [item for name in specific for item in targets[name]]
    are_clusters = len(set(grouped)) == len(grouped) and all(len(targets[name]) > 1 for name in specific)
    if len(general) != 1 or not specific or not are_clusters:
        return columns
    return [general, grouped + [item for item in items if item not in grouped], specific]


def _box_half_size(texts: Sequence[str]) -> tuple[float, float]:
    """Return the half width and half height of a box in which every text fits."""
    split_texts = [text.split("\n") for text in texts]
    longest_line = max(len(line) for lines in split_texts for line in lines)
    most_lines = max(map(len, split_texts))
    padding = 0.1 if len(texts) <= _MOST_TALL_BOXES else 0.03
    return 0.034 * longest_line + 0.12, padding + 0.068 * most_lines


def _centres_on_arch(columns: list[list[str]], half_width: float, most_incoming: int) -> dict[str, tuple[float, float]]:
    """Place a chain of variables on an arch, so that the paths which skip a link are straight chords."""
    last = len(columns) - 1
    spacing = 2 * half_width + (0.95 + 0.03 * most_incoming)
    arch_height = 0.45 * last + 0.2
    centres = {}
    for i, column in enumerate(columns):
        angle = np.pi * i / last
        x = spacing * last * (1 - np.cos(angle)) / 2.4
        y = np.sin(angle) * arch_height
        for slot, name in enumerate(column):
            # Only the first column can have several variables, and they hang below the foot of the arch.
            drop = (slot + 0.3) * 0.9 if len(column) > 1 else 0
            centres[name] = (x, y - drop)
    return centres


def _centres_in_columns(
    columns: list[list[str]], sizes: list[tuple[float, float]], most_incoming: int
) -> dict[str, tuple[float, float]]:
    """Spread each column evenly over the diagram's height."""
    half_widths = np.array([half_width for half_width, _ in sizes])
    room = (FIGURE_INCHES[0] - 0.3 - 2 * half_widths.sum()) / max(len(columns) - 1, 1)
    gap = float(np.clip(room, 0.9, min(1.2 + 0.1 * most_incoming, 2.1)))
    lefts = np.concatenate([[0], np.cumsum(2 * half_widths + gap)[:-1]])

    def height_with_gaps(between: float) -> float:
        return max(len(column) * (2 * size[1] + between) for column, size in zip(columns, sizes, strict=True))

    preferred = max(height_with_gaps(0.16), min(height_with_gaps(0.5), 5), 0.2 * most_incoming)
    height = max(height_with_gaps(0.02), min(preferred, _MOST_HEIGHT))

    centres = {}
    for i, column in enumerate(columns):
        slots: list[str | None] = list(column)
        if 0 < i < len(columns) - 1:  # An inner column leaves its middle slot empty, for the paths that pass it.
            slots.insert((len(column) + 1) // 2, None)
        for slot, name in enumerate(slots):
            if name is not None:
                centres[name] = (lefts[i] + half_widths[i], height * (0.5 - (slot + 0.5) / len(slots)))
    return centres


def _route(arrow: Arrow, boxes: Mapping[str, Array], earlier_curves: Sequence[Array]) -> Array:
    """Return the straightest quadratic Bézier curve that meets no other box, or else the one that meets them least."""
    own_boxes = np.array([boxes[arrow.source], boxes[arrow.target]])
    if arrow.two_headed and (side := _outer_side(own_boxes, boxes)):
        return _arc_outside(own_boxes, side)
    other_boxes = [box for name, box in boxes.items() if name not in (arrow.source, arrow.target)]
    obstacles = np.array(other_boxes).reshape(-1, 4)
    start, stop = _end_points(arrow, boxes)
    perpendicular = np.array([stop[1] - start[1], start[0] - stop[0]])
    straight = (1 - _FRACTIONS) * start + _FRACTIONS * stop
    bulge = 2 * _FRACTIONS * (1 - _FRACTIONS)

    best_curve = np.array([start, stop])
    fewest_collisions = np.inf
    bends = _COVARIANCE_BENDS if arrow.two_headed else _BENDS
    for bend in bends:
        curve = straight + bulge * bend * perpendicular
        is_hidden = inside(curve, own_boxes, 0.015).any(axis=1)
        curve = curve[~is_hidden]
        collisions = inside(curve, obstacles, 0.05).sum()
        if any(_retraces(curve, other) for other in earlier_curves):
            collisions += 1
        if collisions < fewest_collisions:
            best_curve = curve
            fewest_collisions = collisions
        if not collisions:
            break
    return best_curve


def _outer_side(own_boxes: Array, boxes: Mapping[str, Array]) -> int:
    """Return −1 if two boxes are both in the first column, 1 if both are in the last, and otherwise 0."""
    across = [box[0] for box in boxes.values()]
    if (own_boxes[:, 0] == min(across)).all():
        return -1
    return 1 if (own_boxes[:, 0] == max(across)).all() else 0


def _arc_outside(own_boxes: Array, side: int) -> Array:
    """Join two boxes of an outer column round the outside, where no path runs. Arcs that span more reach further."""
    start, stop = own_boxes[:, :2].copy()
    span = stop[1] - start[1]
    start[0] = stop[0] = start[0] + side * (own_boxes[0, 2] + 0.015)
    bulge = 4 * _FRACTIONS * (1 - _FRACTIONS) * np.array([side * (0.1 + 0.27 * abs(span)), 0])
    return np.asarray((1 - _FRACTIONS) * start + _FRACTIONS * stop + bulge)


def _end_points(arrow: Arrow, boxes: Mapping[str, Array]) -> tuple[Array, Array]:
    """Return the points that an arrow joins: the boxes' facing sides if it runs across the page, else their centres."""
    start = boxes[arrow.source][:2]
    stop = boxes[arrow.target][:2]
    dx, dy = stop - start
    runs_across = abs(dx) > boxes[arrow.source][2] + boxes[arrow.target][2] + 0.6 and abs(dy) < 2.5 * abs(dx)
    if arrow.two_headed or not runs_across:
        return start, stop
    # A steeper path meets the side nearer its corner, which keeps the arrowheads apart.
    to_side = np.array([np.sign(dx), np.tanh(dy / abs(dx) * 2)])
    return start + to_side * boxes[arrow.source][2:], stop - to_side * boxes[arrow.target][2:]


def _retraces(curve: Array, other: Array) -> bool:
    """Tell whether a curve runs back along another, as the two paths of a feedback loop would."""
    between_middles = np.abs(curve[len(curve) // 2] - other[len(other) // 2]).max()
    return bool(between_middles < 0.1 and np.abs(curve[0] - other[-1]).max() < 0.1)


def _place_labels(arrows: Sequence[Arrow], boxes: Mapping[str, Array], curves: Sequence[Array]) -> list[Array]:
    """Return the box of each arrow's label. Short arrows have the fewest places to choose from, so they go first."""
    lengths = [float(np.linalg.norm(curve[0] - curve[-1])) for curve in curves]
    labels: dict[int, Array] = {}
    for i in sorted(range(len(arrows)), key=lambda i: lengths[i]):
        taken = np.array([*boxes.values(), *labels.values()])
        other_curves = [*curves[:i], *curves[i + 1 :]]
        labels[i] = _best_label_box(arrows[i].label, curves[i], taken, other_curves)
    return [labels[i] for i in range(len(arrows))]


def _best_label_box(label: str, curve: Array, taken: Array, other_curves: Sequence[Array]) -> Array:
    """Choose a place on the curve: above all clear of the boxes `taken`, then clear of other arrows, then central."""
    half_size = np.array([0.031 * len(label) + 0.02, 0.06])
    candidates = np.column_stack([curve, np.tile(half_size, (len(curve), 1))])
    other_points = np.concatenate([np.zeros((0, 2)), *other_curves])
    overlaps = inside(curve, taken, half_size + 0.02).sum(axis=1)
    crossings = np.minimum(inside(other_points, candidates, 0.015).sum(axis=0), 3)
    off_centre = np.linspace(-1, 1, len(curve)) ** 2
    best: Array = candidates[np.argmin(100 * overlaps + 10 * (crossings > 0) + crossings + 4 * off_centre)]
    return best
