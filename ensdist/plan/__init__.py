"""A plan: what a store lacks of a study, what in it is stale, and how long the rest will take."""

from ensdist.plan.costs import Costs
from ensdist.plan.planning import Plan, draw_plan, make_plan

__all__ = ["Costs", "Plan", "draw_plan", "make_plan"]
