# Every program that the manual and the help may show, other than godali, with what stands in for it and why.
# TestShownCommands has bash read this first, with only godali on PATH, so any other program fails the test.
# shellcheck shell=bash

fail() { echo "$*" >&2 && return 1; }
command_not_found_handle() { fail "unclassified program $1: add it to cmd/godali/testdata/programs.sh"; }

# These run as they are.
bin/godali() { godali "$@"; }
grep() { PATH=$SYSTEM_PATH command grep "$@"; }
cp() { PATH=$SYSTEM_PATH command cp "$@"; }

in_repository() { [ -e "$REPOSITORY/$1" ] || fail "the repository has no $1"; }
mentions() { grep -rqE -- "$1" "${@:2}" || fail "nothing in ${*:2} matches $1"; }

# make installs packages and compiles for minutes, and some targets need root or the CUDA toolkit. The targets must exist.
make() {
	local word
	for word; do
		case $word in
		*=*) mentions "\b${word%%=*}\b" "$REPOSITORY/Makefile" ;;
		*) mentions "^([a-z-]+ )*$word( [a-z-]+)*:" "$REPOSITORY/Makefile" ;;
		esac
	done
}

# go downloads modules and compiles. The packages and the tests that it names must exist.
go() {
	local word package="" previous=""
	for word; do
		case $previous,$word in
		*,./...) ;;
		*,./*) package=$word && in_repository "$package" ;;
		-run,*) mentions "^func \w*${word%%[\$/]*}" "$REPOSITORY/$package" ;;
		esac
		previous=$word
	done
}

# python needs peers such as PyTorch, which pip downloads. The scripts and their flags must exist.
python() {
	local word
	[ "$1" != -c ] || return 0
	in_repository "$1"
	for word in "${@:2}"; do
		[[ $word != --* ]] || mentions "\"${word%%=*}\"" "$REPOSITORY"/bench/*.py
	done
}
python3() { python "$@"; }

# pip downloads. A script must import each package.
pip() {
	local package
	for package in "${@:2}"; do mentions "(import|from) $package\\b" "$REPOSITORY"/bench/*.py; done
}

# The repository's scripts need root, a card or large corpora. They must exist.
for script in "$REPOSITORY"/{bench/*.sh,.ci/*,.ci/*/run,dist/*}; do
	eval "${script#"$REPOSITORY"/}() { :; }"
done

# The bundle for a machine with a card comes from make, so there is none to unpack or run. It must have this name.
tar() { mentions "${2%.tar.gz}" "$REPOSITORY/bench/gpu-bundle.sh"; }
godali-gpu/bench/gpu.sh() { in_repository bench/gpu.sh; }

# hf downloads a model. A tiny one in the same layout stands in.
hf() { [ "$1 $3" = "download --local-dir" ] && cp -r "$REPOSITORY/gonmt/testdata/marian/joint" "$4"; }

# sbatch needs a Slurm, which `make test-cluster` starts. Here the job runs at once, task after task.
sbatch() {
	local tasks=1 job=() task
	while [[ ${1:-} == --* ]]; do
		case $1 in
		--array=1-*) tasks=${1#*1-} ;;
		--wrap) job=(-ec "$2") && shift ;;
		--parsable | --gres=gpu:* | --dependency=afterok:1) ;;
		*) fail "unknown option of sbatch: $1" || return ;;
		esac
		shift
	done
	for ((task = 1; task <= tasks; task++)); do
		SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_ON_NODE=1 "$BASH" "${job[@]}" "$@" >&2 || return
	done
	echo 1
}

# srun and mpirun need a Slurm or an MPI. Here godali runs as one process.
srun() {
	while [ "$1" != godali ]; do shift || return; done
	"$@"
}
mpirun() { srun "$@"; }
