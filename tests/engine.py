"""A study run in this process, without workers or figures, for tests that need many runs."""

from recoexp.execution.tasks import run_task
from recoexp.reporting.frames import from_csv, to_csv
from recoexp.runner.opening import open_study
from recoexp.studies.manifests import describe_study
from tests.planted import write_config


def tables_of(config):
    study = open_study(config)
    tasks = study.tasks()
    study.prepare(config.parent / "store", tasks)
    done = []
    for task in tasks:
        for fit, record in zip(task.fits, run_task(study, task), strict=True):
            assert "error" not in record, (fit.where, record["error"])
            done.append(fit.where | record["result"])
    report = study.report()(describe_study(study, config))
    tables = {name: from_csv(to_csv(table)) for name, table in report.tabulate(done).items()}
    return tables | report.derive(tables)


def run_study(folder, **keys):
    return tables_of(write_config(folder, **keys))


def keys_of(folder, **keys):
    tasks = open_study(write_config(folder, **keys)).tasks()
    return {fit.key for task in tasks for fit in task.fits if "fidelity" not in fit.where}
