"""The loop that grows a tree, for every base learner and every algorithm."""

from typing import Any, NamedTuple

import numpy as np

from ensdist.models.trees.draws import child_seed
from ensdist.models.trees.growth.node import (
    LEFT_SEED,
    RIGHT_SEED,
    Node,
    Summary,
    Workspace,
    make_workspace,
    summarise,
)
from ensdist.models.trees.growth.ranks import Ranks
from ensdist.models.trees.growth.sample import (
    REGRESSION,
    Sample,
    label_of,
    list_items,
    refine_mean,
    tag_of,
)
from ensdist.models.trees.growth.tiles import MASK, Masks, Tiles
from ensdist.models.trees.growth.tree import SHARE, SPLIT, SplitRule
from ensdist.models.trees.jit import int64, kernel
from ensdist.models.trees.simd.routines import allocator, empty, routine
from ensdist.models.trees.splitters.best_cuts import make_best_cuts
from ensdist.models.trees.splitters.buckets import Buckets
from ensdist.models.trees.splitters.columns import Entries, make_columns
from ensdist.models.trees.splitters.crossovers import Crossovers
from ensdist.models.trees.splitters.random_cuts import make_random_cuts
from ensdist.models.trees.splitters.splitter import choose, divide, list_varying

_Arrays = tuple[np.ndarray, np.ndarray]


@kernel
def grow_best(
    ranks: Ranks,
    buckets: Buckets,
    crossovers: Crossovers,
    sample: Sample,
    rule: SplitRule,
    allowed: Masks,
    seed: int,
) -> _Arrays:
    """Grow a tree by the best cuts of the `allowed` features. Returns its splits and shares."""
    items = list_items(sample)
    search = make_best_cuts(ranks, buckets, crossovers, sample, len(items))
    return _make_tree(search, sample, items, rule, allowed, len(allowed), seed)


@kernel
def grow_random(
    tiles: Tiles,
    ranks: Ranks,
    histogram_rows: int,
    sample: Sample,
    rule: SplitRule,
    allowed: Masks,
    seed: int,
) -> _Arrays:
    """Grow a tree by random cuts. The ranks are used only in nodes that have a histogram."""
    search = make_random_cuts(tiles, ranks, histogram_rows, sample)
    return _make_tree(search, sample, list_items(sample), rule, allowed, len(allowed), seed)


@kernel
def grow_sparse(
    entries: Entries, sample: Sample, rule: SplitRule, allowed: Masks, seed: int
) -> _Arrays:
    """Grow a tree on sparse rows, by best or random cuts. This search needs no masks."""
    items = list_items(sample)
    search = make_columns(entries, allowed, rule, sample, items)
    return _make_tree(search, sample, items, rule, allowed, 0, seed)


class _Growth(NamedTuple):
    splits: np.ndarray
    shares: np.ndarray
    #: The stack of nodes to be split. Each row has a node's link (twice its parent's index, plus 1
    #: for a right child), its start and stop in the items, its depth and its seed.
    waiting: np.ndarray
    #: For each node on the stack, the features that vary in its parent.
    masks: np.ndarray
    summary: Summary


@allocator
def _make_tree(
    search: Any,
    sample: Sample,
    items: np.ndarray,
    rule: SplitRule,
    allowed: Masks,
    n_masks: int,
    seed: int,
) -> _Arrays:
    n_items, n_classes, size = len(items), sample.n_classes, sample.n_classes + 1
    growth = _Growth(
        splits=empty(n_items, SPLIT),
        shares=empty(n_classes + n_items, SHARE),
        waiting=empty((n_items + 1, 5), np.int64),
        masks=empty((n_items + 1, n_masks), MASK),
        summary=Summary(empty(size, np.uint32), empty(size, np.uint32), empty(size, np.float64)),
    )
    for tile in range(n_masks):
        growth.masks[0, tile] = allowed[tile]
    work = make_workspace(n_items, len(allowed), n_classes)
    n_splits, n_shares = _grow(search, sample, items, rule, growth, work, seed)
    splits, shares = empty(n_splits, SPLIT), empty(n_shares, SHARE)
    for i in range(n_splits):
        splits[i] = growth.splits[i]
    for i in range(n_shares):
        shares[i] = growth.shares[i]
    return splits, shares


@routine
def _grow(
    search: Any,
    sample: Sample,
    items: np.ndarray,
    rule: SplitRule,
    growth: _Growth,
    work: Workspace,
    seed: int,
) -> tuple[int, int]:
    splits, shares, waiting, masks, summary = growth
    for label in range(sample.n_classes):
        shares[label].share, shares[label].label, shares[label].n_shares = 1.0, label, 1
    splits[0].children[1], splits[0].feature, splits[0].threshold = 0, 0, 0
    n_splits, n_shares = 1, sample.n_classes
    n_waiting = _enqueue(sample, items, splits, waiting, 0, (0, 0, len(items), 0, seed))
    larger_child, sibling = -1, items[:0]
    while n_waiting:
        n_waiting -= 1
        entry = waiting[n_waiting]
        link, start, stop, depth, seed = entry[0], entry[1], entry[2], entry[3], entry[4]
        node = summarise(sample, items[start:stop], summary, masks[n_waiting], rule, seed)
        n_varying = 0
        if depth < rule.max_depth and node.impurity > 0 and stop - start > 1:
            n_varying = list_varying(
                search, sample, work, node, sibling if link == larger_child else items[:0]
            )
        splits[link >> 1].children[link & 1] = n_splits if n_varying else ~n_shares
        if not n_varying:
            n_shares = _add_leaf(sample, node, shares, n_shares)
            continue

        feature = choose(search, sample, work, node, rule, n_varying)
        n_left, threshold = divide(search, work, node.items, feature)
        splits[n_splits].feature, splits[n_splits].threshold = feature, threshold
        left = (2 * n_splits, start, start + n_left, depth + 1, child_seed(seed, LEFT_SEED))
        right = (2 * n_splits + 1, start + n_left, stop, depth + 1, child_seed(seed, RIGHT_SEED))
        n_splits += 1

        # The larger child is split next, so that it can reuse what the search holds of its parent.
        small, large = (left, right) if 2 * n_left < stop - start else (right, left)
        larger_child, sibling = large[0], items[small[1] : small[2]]
        for tile in range(len(node.masks)):
            masks[n_waiting + 1, tile] = node.masks[tile]
        n_waiting = _enqueue(sample, items, splits, waiting, n_waiting, small)
        n_waiting = _enqueue(sample, items, splits, waiting, n_waiting, large)
    return n_splits, n_shares


@routine
def _enqueue(
    sample: Sample,
    items: np.ndarray,
    splits: np.ndarray,
    waiting: np.ndarray,
    n_waiting: int,
    entry: tuple,
) -> int:
    """Push a node on the stack, or link it to its class's leaf if it has only one class.

    Returns the new size of the stack.
    """
    link, start, stop, depth, seed = entry
    first, last = label_of(sample, tag_of(items[start])), label_of(sample, tag_of(items[stop - 1]))
    splits[link >> 1].children[link & 1] = ~int64(first)
    own = waiting[n_waiting]
    own[0], own[1], own[2], own[3], own[4] = link, start, stop, depth, seed
    return n_waiting + ((first != last) | (sample.n_classes == REGRESSION))


@routine
def _add_leaf(sample: Sample, node: Node, shares: np.ndarray, n_shares: int) -> int:
    """Append a leaf's shares, the largest first, and return the new number of shares."""
    leaf, size = shares[n_shares], len(node.classes)
    for k in range(size):
        label, each = node.classes[k], shares[n_shares + k]
        share = refine_mean(sample, node.items, node.totals[label] / node.weight)
        if k and share > leaf.share:
            share, label, leaf.share, leaf.label = leaf.share, leaf.label, share, label
        each.share, each.label, each.n_shares = share, label, size
    return n_shares + size
