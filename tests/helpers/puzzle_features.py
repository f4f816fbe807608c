"""Features of a puzzle, in whose distributions generated and official data must not differ."""

import numpy as np
from scipy.stats import chi2_contingency
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from harness.data.puzzles import RULE_ATTRIBUTES

ATTRIBUTES = ("type", "size", "color", "angle")


def count_distinct(encode_vectors):
    return 1 + (np.diff(np.sort(encode_vectors, axis=-1), axis=-1) != 0).sum(axis=-1)


def encode_vectors(array):
    """Return one integer for each distinct vector along the last axis."""
    return (array + 2) @ np.random.default_rng(0).integers(2**40, size=array.shape[-1])


def iterate_layout_features(occupied, changed):
    """Yield features of `occupied`, (n, 9 + 8, slot): the completed matrix, then the candidates."""
    count, pattern = occupied.sum(axis=-1), occupied @ (1 << np.arange(occupied.shape[-1]))
    yield from iterate_value_features("count", count)
    yield "patterns in the matrix", count_distinct(pattern[:, :9])
    yield "patterns among candidates", count_distinct(pattern[:, 9:])
    yield "candidates moved", ((pattern[:, 9:] != pattern[:, [8]]) & ~changed).sum(axis=1)
    yield (
        "rotation of patterns",
        (pattern[:, 3] == pattern[:, 1]) - 1 * (pattern[:, 3] == pattern[:, 2]),
    )
    shifts = [
        (np.roll(occupied[:, :9:3], step, -1) == occupied[:, 1:9:3]).all(axis=(1, 2))
        for step in range(-2, 3)
    ]
    yield "shift", np.column_stack(shifts) @ (1 << np.arange(5))
    for panel in (0, 1, 4, 8, 9, 16):
        yield f"pattern {panel}", pattern[:, panel]
    for a, b in ((0, 1), (1, 2), (0, 3), (6, 7), (8, 9), (8, 16)):
        yield f"overlap {a} {b}", (occupied[:, a] & occupied[:, b]).sum(axis=-1)


def iterate_value_features(name, values):
    """Yield features of `values`, which has one value per panel, (n, 9 + 8)."""
    for panel in range(9):
        yield f"{name} {panel}", values[:, panel]
    for a, b in ((0, 1), (1, 2), (3, 4), (6, 7), (7, 8), (0, 3), (1, 3), (3, 6), (1, 4)):
        yield f"{name} {b} minus {a}", values[:, b] - values[:, a]
    yield f"{name} zeros in the second column", (values[:, [1, 4]] == 0).sum(axis=1)
    ordered = np.sort(values[:, 9:], axis=1)
    for rank in (0, 3, 7):
        yield f"{name} of candidates, rank {rank}", ordered[:, rank]
    yield f"{name} among candidates", count_distinct(ordered)
    yield f"{name} candidates changed", (ordered != values[:, [8]]).sum(axis=1)
    yield f"{name} total change", np.sign(ordered - values[:, [8]]).sum(axis=1)
    yield f"{name} furthest change", abs(ordered - values[:, [8]]).max(axis=1)


def iterate_entity_features(name, levels):
    """Yield features of the `levels` of one attribute, (n, 9 + 8, slot)."""
    occupied = levels >= 0
    yield from iterate_value_features(
        name, np.take_along_axis(levels, occupied.argmax(-1)[..., None], -1)[..., 0]
    )
    if levels.shape[-1] == 1:
        return
    histograms = np.stack([(levels == level).sum(axis=-1) for level in range(10)], axis=-1)
    level_counts, multisets, sets = (
        (histograms > 0).sum(axis=-1),
        encode_vectors(histograms),
        encode_vectors(histograms > 0),
    )
    for panel in (0, 1, 2, 3, 8):
        yield f"{name} level count {panel}", level_counts[:, panel]
    yield f"{name} max level count among candidates", level_counts[:, 9:].max(axis=1)
    yield f"{name} min level count among candidates", level_counts[:, 9:].min(axis=1)
    yield f"{name} multisets among candidates", count_distinct(multisets[:, 9:])
    yield f"{name} sets among candidates", count_distinct(sets[:, 9:])
    yield f"{name} assignments among candidates", count_distinct(encode_vectors(levels[:, 9:]))
    yield (
        f"{name} candidates with new levels",
        ((histograms[:, 9:] > 0) & (histograms[:, [8]] == 0)).any(-1).sum(1),
    )
    yield f"{name} max copies", (histograms[:, 9:] - histograms[:, [8]]).max(axis=(1, 2))
    in_order = encode_vectors(
        np.take_along_axis(levels, np.argsort(~occupied, axis=-1, stable=True), -1)
    )
    yield f"{name} orders among candidates", count_distinct(in_order[:, 9:])
    for a, b in ((0, 1), (1, 2), (0, 3), (7, 8)):
        yield f"{name} same multiset {a} {b}", multisets[:, a] == multisets[:, b]
        yield f"{name} same order {a} {b}", in_order[:, a] == in_order[:, b]
        yield (
            f"{name} same slots {a} {b}",
            (occupied[:, a] & (levels[:, a] == levels[:, b])).sum(-1),
        )
    # Under distribute three, whether two patterns map their entities identically in each row.
    moves = [
        (levels[:, a, :, None] == levels[:, a + 1, None]) & occupied[:, a, :, None]
        for a in (0, 4, 7)
    ]
    yield (
        f"{name} same moves",
        ((moves[0] & moves[1]) | (moves[0] & moves[2])).sum(axis=(1, 2)).clip(0, 9),
    )


def compute_features(puzzles):
    """Return integer features, (n,), of each component's rules, context, answer and candidates."""
    n = len(puzzles)
    answer = puzzles.panels[np.arange(n), 8 + puzzles.answers][:, None]
    panels = np.hstack([puzzles.panels[:, :8], answer, puzzles.panels[:, 8:]])
    results = {"answer": puzzles.answers}
    results["distinct candidates"] = count_distinct(encode_vectors(panels[:, 9:].reshape(n, 8, -1)))
    for index, component in enumerate(puzzles.layout.components):
        levels = panels[:, :, index, : len(component.slots)]
        features = [
            (f"rule on {name}", puzzles.rules[:, index, k])
            for k, name in enumerate(RULE_ATTRIBUTES)
        ]
        features.append(
            ("variants", count_distinct(encode_vectors(levels[:, 9:].reshape(n, 8, -1))))
        )
        if len(component.slots) > 1:
            occupied = levels[..., 0] >= 0
            features += iterate_layout_features(
                occupied, occupied[:, 9:].sum(-1) != occupied[:, [8]].sum(-1)
            )
        for k, name in enumerate(ATTRIBUTES):
            features += iterate_entity_features(name, levels[..., k])
        results |= {f"{component.name} {name}": values for name, values in features}
    return {name: values.astype(np.int64) for name, values in results.items()}


def compute_p_value(first, second):
    """Return a chi-squared test's p-value. Categories with fewer than 20 samples are pooled."""
    _, categories = np.unique(np.concatenate([first, second]), return_inverse=True)
    table = np.array(
        [
            np.bincount(part, minlength=categories.max() + 1)
            for part in np.split(categories, [len(first)])
        ]
    )
    rare = table.sum(axis=0) < 20
    table = np.column_stack([table[:, ~rare], table[:, rare].sum(axis=1)])
    table = table[:, table.sum(axis=0) >= 20]
    return chi2_contingency(table).pvalue if table.shape[1] > 1 else 1.0


def compute_p_values(first, second):
    """Return a p-value per feature: alone, with its attribute's rule, and with the layout rule."""
    samples = compute_features(first), compute_features(second)
    results = {}
    for name in samples[0]:
        component, attribute, *_ = *name.split(), ""
        layout_rules = [f"{component} rule on number", f"{component} rule on position"]
        for conditions in ([], layout_rules, [f"{component} rule on {attribute}"]):
            if all(key in samples[0] for key in conditions):
                joint = [
                    encode_vectors(np.column_stack([s[key] for key in (name, *conditions)]))
                    for s in samples
                ]
                results[", ".join([name, *conditions])] = compute_p_value(*joint)
    return results


def compute_classifier_auc(first, second, rounds=100):
    """Return the three-fold ROC AUC of boosted trees that distinguish `first` from `second`."""
    table = np.vstack(
        [np.column_stack(list(compute_features(puzzles).values())) for puzzles in (first, second)]
    )
    source = np.repeat([0, 1], [len(first), len(second)])
    trees = HistGradientBoostingClassifier(
        max_iter=rounds, early_stopping=False, max_features=0.3, random_state=0
    )
    scores = cross_val_predict(trees, table, source, cv=3, method="decision_function")
    return roc_auc_score(source, scores)
