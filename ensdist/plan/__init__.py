"""A plan: what a store lacks of a study, what in it is stale, and how long the rest will take."""

from ensdist.plan.make import draw_plan, make_plan
from ensdist.plan.plan import Pair, Plan, Work

__all__ = ["Pair", "Plan", "Work", "draw_plan", "make_plan"]
