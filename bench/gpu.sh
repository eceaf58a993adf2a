#!/bin/bash
# Usage: bench/gpu.sh [STEP...]
#
# Builds the CUDA library, checks it on the card and times it beside PyTorch, in under 8 minutes.
# It needs bin/godali, nvcc, CMake, PyTorch and NumPy; `make gpu-bundle` packs it for a machine without Go or oneDNN.
# A step that fails or runs out of time does not stop the rest. Exit status 1 means that one did.
#
#   RESULTS  the folder for log.txt, steps.txt, figures.txt and bench.json (default: runs/gpu)
#   DEVICE   cuda, or cpu to rehearse at a tiny size
#   PYTHON   the interpreter that has PyTorch (default: python3)
# shellcheck disable=SC2317,SC2329 # steps are called by name
set -uo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
godali=$root/bin/godali
export RESULTS=${RESULTS:-$root/runs/gpu} DEVICE=${DEVICE:-cuda} PYTHON=${PYTHON:-python3} PYTHONUNBUFFERED=1
export GOMP_SPINCOUNT=${GOMP_SPINCOUNT:-4000} # or godali starts itself again, under the sanitizer too

all_steps=(build doctor sanitize demo bench train csls lstm decode compile)
# In seconds. No step may take the time of all those after it.
total_limit=465
declare -A limits=([build]=150 [doctor]=90 [sanitize]=75 [demo]=40 [bench]=80 [train]=90 [csls]=70 [lstm]=70 [decode]=50 [compile]=400)

if [ "$DEVICE" = cuda ]; then
	cases=all scale=1 bench=()
else
	cases=quick scale=0.005 bench=(csls train decode --preset=tiny --max-vocab=1000 --samples=1)
fi

figures() { tee -a "$RESULTS/figures.txt"; }

step_build() {
	# Only for this card, and a warning of another compiler is no reason to stop.
	local card
	card=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sed -n 's/^\([0-9]*\)\.\([0-9]\)$/\1\2/p' | sort -u | paste -sd';')
	cmake -S "$root" -B "$root/build/gpu" -DGODALI_STRICT=OFF -DCMAKE_CUDA_ARCHITECTURES="${card:-90}" \
		-DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$root/bin" &&
		cmake --build "$root/build/gpu" --parallel "$(nproc)"
}

step_doctor() { "$godali" doctor --device="$DEVICE" --cases="$cases"; }

# Usage: sanitize TOOL CASES [FLAG...]
sanitize() {
	compute-sanitizer --tool "$1" --error-exitcode 1 --print-limit 20 "${@:3}" \
		"$godali" doctor --device="$DEVICE" --cases="$2" 2>&1 | sed -u "s/^/$1: /"
}

step_sanitize() {
	local jobs=() job status=0
	sanitize memcheck small &
	jobs+=($!)
	for tool in racecheck synccheck; do # of our kernels, not cuBLAS's
		sanitize "$tool" quick --kernel-name kns=godali &
		jobs+=($!)
	done
	for job in "${jobs[@]}"; do wait "$job" || status=1; done
	return "$status"
}

step_demo() { "$godali" demo --device="$DEVICE"; }

step_bench() {
	"$godali" bench --device="$DEVICE" --out="$RESULTS/bench.json" "${bench[@]}" |
		awk -v figures="$RESULTS/figures.txt" '{ print } /^(benchmark|peak|csls|train|decode)/ { print >>figures }'
}

# Usage: compare ROW
compare() {
	PYTHONPATH=$root/bench "$PYTHON" -m harness "card/$1" --again --device="$DEVICE" --scale="$scale" \
		--threads="$(nproc)" --out="$RESULTS/harness" | figures
}

step_train() { compare train; }

step_csls() { compare csls; }

step_lstm() { compare lstm; }

step_decode() { compare decode; }

step_compile() { compare compile; }

if [ "${1:-}" = --step ]; then # how timeout runs one
	"step_$2"
	exit
fi

[ $# -gt 0 ] || set -- "${all_steps[@]}"
for step; do
	if [[ $step = *[^a-z]* || " ${all_steps[*]} " != *" $step "* ]]; then
		echo "unknown step '$step': use ${all_steps[*]}" >&2
		exit 2
	fi
done
if [ "$DEVICE" != cuda ] && [ "$DEVICE" != cpu ]; then
	echo "DEVICE must be cuda or cpu; CUDA_VISIBLE_DEVICES chooses the card" >&2
	exit 2
fi
mkdir -p "$RESULTS" && : >"$RESULTS/steps.txt" && : >"$RESULTS/figures.txt" || exit 2
if ! command -v nvcc >/dev/null; then PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin; fi

run_steps() {
	local step limit start result status=0 running=
	trap 'kill $running 2>/dev/null; exit 75' INT TERM # timeout takes a step out of the terminal's reach
	nvidia-smi 2>/dev/null || echo "nvidia-smi finds no card"
	for step; do
		echo "== $step"
		start=$SECONDS limit=$((total_limit - SECONDS))
		limit=$((limit < limits[$step] ? limit : limits[$step]))
		result="no time left"
		if [ "$limit" -gt 0 ]; then
			timeout --kill-after=3 "$limit" bash "$0" --step "$step" </dev/null &
			running=$!
			wait "$running"
			case $? in
			0) result=ok ;;
			124 | 137) result="out of time" ;;
			*) result=FAILED ;;
			esac
			kill -KILL -- "-$running" 2>/dev/null # timeout's process group: a stuck program must not keep the card
		fi
		[ "$result" = ok ] || status=1
		printf '%-9s %-13s %4d s\n' "$step" "$result" $((SECONDS - start)) >>"$RESULTS/steps.txt"
	done
	printf '\n== results, kept in %s\n' "$RESULTS"
	cat "$RESULTS/figures.txt" "$RESULTS/steps.txt"
	return "$status"
}

exec > >(tee "$RESULTS/log.txt") 2>&1
log=$!
run_steps "$@"
status=$?
exec >&- 2>&-
wait "$log"
exit "$status"
