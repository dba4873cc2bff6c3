"""The protocol: the splits, features and seeds that all methods of a study share."""

from ensdist.protocol.features import Features, choose_features, encode
from ensdist.protocol.settings import Protocol, derive_seed
from ensdist.protocol.splits import HOLDOUT, assign_folds, rare_classes

__all__ = [
    "HOLDOUT",
    "Features",
    "Protocol",
    "assign_folds",
    "choose_features",
    "derive_seed",
    "encode",
    "rare_classes",
]
