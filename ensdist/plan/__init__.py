"""A plan: what a store lacks of a study, what in it is stale, and how long the rest will take."""

from ensdist.plan.make import make_plan, plan_work
from ensdist.plan.plan import Pair, Plan
from ensdist.plan.work import Work

__all__ = ["Pair", "Plan", "Work", "make_plan", "plan_work"]
