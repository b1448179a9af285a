# On the login node: recoexp run configs/sweep.yaml --cluster configs/clusters/slurm.yaml
# Add --dry-run to see the job script. docs/cluster.md lists every key.

kind: slurm
jobs: 4               # at a time; one that ends is replaced while fits are left
cores: 8              # for each job, and one worker on each
memory: 16GB          # for each job
walltime: "02:00:00"  # longer than the longest fit, and not the whole study

# queue: short        # the partition
# account: my-project
# directives: [--qos=normal]

# Jobs use this machine's Python by its full path. If that needs more, or is elsewhere on the nodes:
# setup: [module load python/3.11]
# python: ~/recoexp/.venv/bin/python

# host: login1-ib     # this machine, as the nodes reach it
# folder: ~           # one that the nodes can see, for this run's key and logs
