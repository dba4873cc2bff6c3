"""The protocol: the splits, features and seeds that all methods of a study share."""

from ensdist.protocol.drawing import HOLDOUT, assign_folds, rare_classes
from ensdist.protocol.features import Features, choose_features, encode
from ensdist.protocol.settings import Protocol, derive_seed
from ensdist.protocol.splits import Role, Splits, SplitsRecord

__all__ = [
    "HOLDOUT",
    "Features",
    "Protocol",
    "Role",
    "Splits",
    "SplitsRecord",
    "assign_folds",
    "choose_features",
    "derive_seed",
    "encode",
    "rare_classes",
]
