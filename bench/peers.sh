#!/bin/sh
# Usage: bench/peers.sh DIR
#
# Installs the peers of `make bench` in DIR: the Python ones in DIR/venv, and KenLM's programs in DIR/bin.
# One that cannot be installed does not stop the others; the table then shows it as missing.
set -eu
requirements=$(cd "$(dirname "$0")" && pwd)/requirements.txt
mkdir -p "$1/bin"
cd "$1"

[ -x venv/bin/python ] || python3 -m venv venv
pip() { venv/bin/python -m pip --disable-pip-version-check --quiet "$@"; }

if ! cmp -s "$requirements" installed.txt; then
	complete=true
	wanted=$(cat "$requirements")
	for requirement in $wanted; do
		# Built from source, fastText is tuned for the machine.
		pip install --no-binary fasttext --constraint "$requirements" "$requirement" || complete=false
	done
	if $complete; then cp "$requirements" installed.txt; fi
fi

# Debian has no KenLM, so it is built from its makers' source package.
build_kenlm() {
	set -- cmake libboost-program-options-dev libboost-system-dev libboost-thread-dev libboost-test-dev
	if ! dpkg -s "$@" >/dev/null 2>&1; then
		sudo=$([ "$(id -u)" = 0 ] || echo sudo)
		{ $sudo apt-get update -qq && $sudo apt-get install -y -qq --no-install-recommends "$@"; } ||
			echo "Going on without apt: KenLM needs CMake and Boost."
	fi
	pip download --no-deps --no-binary kenlm kenlm==0.3.0 &&
		tar -xzf kenlm-0.3.0.tar.gz &&
		cmake -S kenlm-0.3.0 -B kenlm-build -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_FLAGS=-march=native &&
		cmake --build kenlm-build --parallel "$(nproc)" --target lmplz query build_binary &&
		cp kenlm-build/bin/build_binary kenlm-build/bin/query kenlm-build/bin/lmplz bin
}

if [ ! -x bin/lmplz ]; then
	echo "Building KenLM" >&2
	build_kenlm >kenlm.log 2>&1 || echo "KenLM could not be built; see $PWD/kenlm.log" >&2
fi
