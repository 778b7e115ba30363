#!/usr/bin/env bash
# Runs one survey on a Slurm cluster: a job array of shards, and then a job that merges their hits.
#
#   examples/slurm.sh SHARDS FOLDER RECORDING... [FLAGS OF `waterhole search`]
#
# Every node must see waterhole, the recordings and FOLDER. sbatch takes the partition and the like
# from its own variables, such as SBATCH_PARTITION and SBATCH_GRES. To finish a survey that ran out of
# time, run the same command again: each shard goes on from its last piece.
set -euo pipefail
shards=${1:?usage: $0 SHARDS FOLDER RECORDING... [FLAGS]}
folder=${2:?usage: $0 SHARDS FOLDER RECORDING... [FLAGS]}
shift 2
mkdir -p "$folder"
resources=(--cpus-per-task="${CPUS_PER_SHARD:-4}" --mem=2G)

# Each job's script comes on standard input, and the words after it are that script's arguments.
search=$(sbatch --parsable --job-name=waterhole --array="0-$((shards - 1))" --requeue "${resources[@]}" \
    --output="$folder/shard-%a.log" /dev/stdin "$shards" "$@" -o "$folder" <<'END'
#!/bin/sh
shards=$1
shift
exec waterhole search "$@" --shard "$SLURM_ARRAY_TASK_ID/$shards" --threads "$SLURM_CPUS_PER_TASK"
END
)

# The merge runs even if a shard has failed, and then lists what is missing.
sbatch --job-name=waterhole-merge --dependency="afterany:${search%%;*}" "${resources[@]}" \
    --output="$folder/merge.log" /dev/stdin "$folder" <<'END'
#!/bin/sh
exec waterhole merge "$1" -o "$1"
END
