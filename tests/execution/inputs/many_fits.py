"""Runs many empty fits on the cluster in cluster.yaml. The arguments are the fits and megabytes."""

import sys
from pathlib import Path

from recoexp.execution.cluster.file import read_cluster
from recoexp.execution.cluster.session import run_on_cluster
from recoexp.execution.tasks import Fit, Task


class Doubling:
    def __init__(self, megabytes):
        self.data = bytes(megabytes * 2**20)

    def import_methods(self):
        pass

    def start(self, where):
        return lambda fit: {"double": 2 * fit.where["number"]}


def main():
    count, megabytes = map(int, sys.argv[1:])
    tasks = [Task((Fit(f"key-{number}", {"number": number}),), 1) for number in range(count)]
    records = []
    cluster = read_cluster(Path("cluster.yaml"))
    run_on_cluster(Doubling(megabytes), tasks, records.append, cluster=cluster)
    print(*(record.result["double"] for record in records))
