#!/bin/bash
# Prints the CPU time and peak memory of adapt's stages, each in its own process, on one thread.
# The text is German and English. OUT keeps the stages and logs: give each corpus a new folder.
set -euo pipefail
if [ $# -lt 4 ]; then
	echo "usage: $0 TRAIN MONO TEST OUT [STAGE...]" >&2
	exit 2
fi
export SCALE_TRAIN=$1 SCALE_MONO=$2 SCALE_TEST=$3 SCALE_OUT=$4 GOMAXPROCS=1
shift 4
[ $# -gt 0 ] || set -- input subwords align vectors-de vectors-en lexicon terms word-for-word phrase-bt base bt fine-tune overlap unseen
mkdir -p "$SCALE_OUT"
program=$(realpath "$SCALE_OUT")/adapt.test
[ -x "$program" ] || go test -C "$(dirname "$0")/../adapt" -c -o "$program"
for stage; do
	SCALE_STAGE=$stage "$program" -test.run '^$' -test.bench BenchmarkStage -test.benchtime 1x 2>"$SCALE_OUT/$stage.log" |
		sed -n -e "s/^BenchmarkStage\s\+1/$stage/p" -e '/^ \|FAIL/p'
done
