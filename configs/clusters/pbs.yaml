# On the login node: recoexp run configs/sweep.yaml --cluster configs/clusters/pbs.yaml
# Sites differ, so add --dry-run first and read the job script. docs/cluster.md lists every key.

kind: pbs
jobs: 4               # at a time; one that ends is replaced while fits are left
cores: 8              # for each job, and one worker on each
memory: 16GB          # for each job
walltime: "02:00:00"

# queue: workq
# account: my-project
# resources: nodes=1:ppn=8,mem=16gb   # Torque's form, in place of select=1:ncpus=...:mem=...
# setup: [module load python/3.11]
