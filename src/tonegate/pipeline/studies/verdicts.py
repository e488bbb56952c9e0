"""Whether an interval bears a paper's claim out."""

from tonegate.evaluation.bootstrap import Estimate

HOLDS, FAILS, UNDECIDED = "holds", "does not hold", "cannot tell at this size"

# A claimed score holds only if scores this many points lower are ruled out.
_NEAR = 2.0


def verdict(ours: Estimate | None, paper: float | None, is_lead: bool, is_cost: bool) -> str:
    if ours is None:
        return "not measured"
    claimed = paper or 0
    if is_cost:
        return HOLDS if ours["high"] <= claimed else FAILS if ours["low"] > claimed else UNDECIDED
    is_real = is_lead and ours["low"] > 0
    if ours["high"] < claimed:
        return f"{FAILS}: the lead is real, but smaller" if is_real else FAILS
    if ours["low"] > (claimed / 2 if is_lead else claimed - _NEAR):
        return HOLDS
    return f"{UNDECIDED}, but the lead is real" if is_real else UNDECIDED
