"""A sweep's findings. Each gives a size, and claims no more than its interval.

Each kind is a function that yields nothing if the tables do not support it.
"""

from recoexp.reporting.report import Finding
from recoexp.reporting.sentences import best_in_cell, cost_of_the_best
from recoexp.studies.sweep.report.findings import choice, doublings, families, growth, run_time
from recoexp.studies.sweep.report.findings.scope import Scope
from recoexp.studies.sweep.report.grid_shape import is_real


def all_findings(scope: Scope) -> list[Finding]:
    means = scope.rows("summary").dropna(subset="mean")
    if means.empty:
        return []
    cell = scope.grid.featured_among(means)[-1]
    where = f" at {scope.grid.name_of(cell)}"
    columns = {"dataset": scope.dataset, **cell}
    found = list(best_in_cell(scope.tables, columns, scope.metric, scope.report.methods, where))
    if is_real(scope.report.manifest):
        found += choice.along_each_factor(scope)
        found += families.where_factors_pay(scope)
        found += doublings.last_doublings(
            scope.dataset, scope.rows("gains"), scope.metric, scope.noun
        )
        found += doublings.steps_measured(scope)
        steps = "gains"
    else:
        found += choice.which_method_where(scope)
        found += families.where_factors_pay(scope)
        found += growth.effect_of_each_factor(scope)
        steps = "effects"
    found += growth.trends_of_the_families(scope)
    found += growth.harmful_steps(scope, steps)
    found += growth.diminishing_returns(scope, steps)
    found += run_time.growth_of_run_time(scope, cell)
    found += cost_of_the_best(scope.tables, columns, scope.metric, scope.report.trials, where)
    return found
