#!/usr/bin/env bash
# Runs a study as a SLURM array, and then merges its shards, however they ended.
#
#   bash array.sbatch CONFIG DIR SHARDS [SBATCH OPTION...]
#
# CONFIG, its data and DIR must be on a disk that the nodes share. The options replace the defaults
# of one core, 2 GB a core and two hours, as in --partition=long --mem=8G --time=12:00:00. Jobs
# inherit your environment, so activate the one that holds recoexp, or set RECOEXP to the command's
# path. Logs go to the current folder.
#
#SBATCH --job-name=recoexp
#SBATCH --ntasks=1
#SBATCH --time=02:00:00
set -euo pipefail

# The jobs run this same file. Paths reach them as arguments, so no shell reads them again.
case ${1:-} in
  --as-shard)
    exec "$2" run --out="$4" --shard="$SLURM_ARRAY_TASK_ID/$5" --jobs="${SLURM_CPUS_PER_TASK:-1}" -- "$3"
    ;;
  --as-report)
    exec "$2" report -- "$3"
    ;;
esac

if (($# < 3)) || [[ ! $3 =~ ^[1-9][0-9]*$ ]]; then
  echo "Usage: bash array.sbatch CONFIG DIR SHARDS [SBATCH OPTION...]" >&2
  exit 2
fi
config=$1 folder=$2 shards=$3
shift 3
if ! recoexp=$(command -v "${RECOEXP:-recoexp}"); then
  echo "Cannot find ${RECOEXP:-recoexp}. Activate its environment, or set RECOEXP to its path." >&2
  exit 2
fi

# The default memory. sbatch refuses --mem beside a #SBATCH line with --mem-per-cpu, but lets any
# option replace this variable.
if [[ -z ${SBATCH_MEM_PER_NODE:-}${SBATCH_MEM_PER_CPU:-}${SBATCH_MEM_PER_GPU:-} ]]; then
  export SBATCH_MEM_PER_CPU=2G
fi
# One core is SLURM's own default, and a #SBATCH line for it would conflict with --cpus-per-gpu.
# If this script is run inside another job, the shards must not inherit that job's core count.
unset SLURM_CPUS_PER_TASK

# With a dry run first, a mistake is reported once and not by every shard, and a data set is
# downloaded only once.
"$recoexp" run --out="$folder" --dry-run -- "$config" | tail -n 1

array=$(sbatch --parsable --output=recoexp-%A-%a.log "$@" --array="1-$shards" \
  "$0" --as-shard "$recoexp" "$config" "$folder" "$shards")
array=${array%%;*}
echo "Job $array computes the $shards shards."

report=$(sbatch --parsable --output=recoexp-%j-report.log "$@" --dependency="afterany:$array" \
  "$0" --as-report "$recoexp" "$folder")
echo "Job ${report%%;*} then writes the tables and figures to $folder."
