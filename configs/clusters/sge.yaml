# On the login node: recoexp run configs/sweep.yaml --cluster configs/clusters/sge.yaml
# Sites differ, so add --dry-run first and read the job script. docs/cluster.md lists every key.

kind: sge
jobs: 4               # at a time; one that ends is replaced while fits are left
cores: 8              # for each job, and one worker on each
memory: 16GB          # for each job; it is asked for as mem_free, per core
walltime: "02:00:00"
parallel_environment: smp   # one that keeps a job on one node; `qconf -spl` lists them

# queue: all.q
# account: my-project       # the project
# resources: h_vmem=4G      # in place of mem_free
# setup: [module load python/3.11]
