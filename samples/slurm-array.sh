#!/usr/bin/env bash
# Shares one gpufilter command over a Slurm array. Submit it again, with the same array, to resume.
#   sbatch --array=1-8 samples/slurm-array.sh --gray /data/in /data/out
#SBATCH --job-name=gpufilter
#SBATCH --cpus-per-task=16
#SBATCH --mem=16G
#SBATCH --gpus-per-node=1
set -eu
shard=$((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN + 1))
exec gpufilter --skip-existing --shard "$shard/$SLURM_ARRAY_TASK_COUNT" "$@"
