"""The choice of a node's split, as the rule defines it, by whichever search the tactics name."""

from ensdist.trees import histogram
from ensdist.trees.criterion import NO_CUT, impurity
from ensdist.trees.draws import child_seed, shuffle_step
from ensdist.trees.jit import Floats, Indices, routine
from ensdist.trees.lanes import LANES
from ensdist.trees.random_cuts import score_tile
from ensdist.trees.ranks import Ranks
from ensdist.trees.rule import Rule
from ensdist.trees.sorted_cuts import score_by_sorting, tag_rows
from ensdist.trees.tactics import Tactics
from ensdist.trees.tiles import Tiles
from ensdist.trees.workspace import Workspace

# What a node draws from its seed.
LEFT_SEED, RIGHT_SEED, _ORDER_SEED, _CUT_SEED = range(4)


@routine
def choose_feature(
    tiles: Tiles,
    ranks: Ranks,
    work: Workspace,
    rule: Rule,
    tactics: Tactics,
    rows: Indices,
    totals: Floats,
    n_varying: int,
    seed: int,
) -> int:
    """The feature to split on. Its cut is left in `work.cuts`."""
    order_seed, cut_seed = child_seed(seed, _ORDER_SEED), child_seed(seed, _CUT_SEED)
    tallied = len(rows) >= tactics.histogram_rows
    sorting = not tallied and not rule.random_cuts
    if sorting:
        tag_rows(work, rows, tactics.counted)
    for i in range(n_varying):
        work.order[i] = work.varying[i]
    for tile in range(len(work.scored)):
        work.scored[tile] = False

    enough = rule.min_score * impurity(totals)
    n_tries, n_drawn = min(n_varying, rule.max_tries), 0
    best, best_feature = NO_CUT, work.order[0]
    for attempt in range(n_tries):
        if attempt == n_drawn:  # sorting takes eight features for the price of one
            n_drawn = min(attempt + LANES, n_tries) if sorting else attempt + 1
            for position in range(attempt, n_drawn):
                shuffle_step(work.order, n_varying, position, order_seed)
            if sorting:
                batch = work.order[attempt:n_drawn]
                score_by_sorting(ranks, work, rows, totals, batch, tactics)
        feature = work.order[attempt]
        if tallied and rule.random_cuts:
            histogram.score_random_cut(ranks, work, totals, feature, cut_seed)
        elif tallied:
            histogram.score_best_cut(ranks, work, totals, feature, best)
        elif rule.random_cuts and not work.scored[feature // LANES]:
            score_tile(tiles, work, rows, totals, feature // LANES, cut_seed)
            work.scored[feature // LANES] = True
        if work.scores[feature] > best:
            best, best_feature = work.scores[feature], feature
            if best >= enough:
                break
    return best_feature
