#!/bin/bash
# Runs a sweep with its coordinator inside the allocation, for sites whose nodes cannot reach the
# login node. Each Slurm task is one worker. If the allocation has GPUs, the sweep runs on them.
#
#   sbatch [--ntasks=4 --gpus-per-task=1 ...] sweep.sbatch SWEEP OUT [options of `lacuna submit`]
#
# If it runs out of time, submit it again and it goes on from where it stopped.
#SBATCH --job-name=lacuna
#SBATCH --ntasks=2
#SBATCH --cpus-per-task=8
set -euo pipefail

sweep=$1 out=$2
shift 2
lacuna=${LACUNA:-lacuna}
store=${LACUNA_STORE:-$(dirname "$sweep")/.lacuna}
worker_timeout_seconds=120
export LACUNA_ACCESS=${LACUNA_CACHE:-$HOME/.cache/lacuna}/slurm/allocation-$SLURM_JOB_ID.json

clean_up() {
    status=$?
    kill $(jobs -p) 2>/dev/null || true
    wait
    rm -f "$LACUNA_ACCESS"
    [ "$status" != 0 ] || echo "The sweep is done, and its results are in $out. What srun says above is of stopping the workers."
}
trap clean_up EXIT

fail() {
    echo "error: $1" >&2
    exit 1
}

check_processes() {
    kill -0 "$coordinator_pid" 2>/dev/null || fail "the coordinator ended before the job did"
    kill -0 "$srun_pid" 2>/dev/null || fail "the workers ended before the job did"
}

count_workers() {
    { "$lacuna" workers --json 2>/dev/null || true; } | { grep -o '"cores"' || true; } | wc -l
}

# Runs in each task. With --gpus-per-task a task sees only its own GPU. With --gres or --gpus it sees
# all those of its node, and takes one by its index on that node.
start_worker='
    IFS=, read -ra gpus <<<"${CUDA_VISIBLE_DEVICES:-}"
    device=cpu
    if [ -n "${SLURM_STEP_GPUS:-}${SLURM_JOB_GPUS:-}" ] && [ "${#gpus[@]}" -gt 0 ]; then
        device=cuda:$((SLURM_LOCALID % ${#gpus[@]}))
    fi
    exec "$0" worker --device "$device"'

"$lacuna" coordinator --store "$store" --listen "${LACUNA_LISTEN:-0.0.0.0}" &
coordinator_pid=$!
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" bash -c "$start_worker" "${LACUNA_WORKER:-$lacuna}" &
srun_pid=$!

# `submit` takes the job's device and precision from the workers that are connected.
until count=$(count_workers) && ((count >= SLURM_NTASKS || (count > 0 && SECONDS > worker_timeout_seconds))); do
    check_processes
    sleep 1
done
job=$("$lacuna" submit "$sweep" "$@")

"$lacuna" results "$job" --wait --out "$out" &
results_pid=$!
unschedulable_count=0
while kill -0 "$results_pid" 2>/dev/null; do
    check_processes
    # No other worker is coming, so a task that fits none of these would wait until the time limit.
    if reason=$("$lacuna" status "$job" --json | grep -o '"waiting":"needs [^"]*'); then
        ((++unschedulable_count < 3)) || fail "the sweep ${reason##*\"}"
    else
        unschedulable_count=0
    fi
    sleep 2
done
wait "$results_pid"
