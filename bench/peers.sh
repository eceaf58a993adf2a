#!/bin/sh
# Usage: bench/peers.sh DIR
#
# Installs the peers of `make bench` in DIR: the Python ones in DIR/venv, and KenLM's programs in DIR/bin.
# One that cannot be installed does not stop the others; the table then shows it as missing.
# PYTHON names another interpreter than that of .python-version.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
requirements=$here/requirements.txt
mkdir -p "$1/bin"
cd "$1"

[ -x venv/bin/python ] || "${PYTHON:-python$(cat "$here/../.python-version")}" -m venv venv
pip() { venv/bin/python -m pip --disable-pip-version-check --quiet "$@"; }

if ! cmp -s "$requirements" installed.txt; then
	complete=true
	wanted=$(cat "$requirements")
	for requirement in $wanted; do
		# Built from source, fastText is tuned for the machine.
		pip install --no-binary fasttext --constraint "$requirements" "$requirement" || complete=false
	done
	# tokenizers 1 splits text much faster, but cannot learn subwords.
	pip install --no-deps --upgrade --target venv/learner tokenizers==0.23.3 || complete=false
	if $complete; then cp "$requirements" installed.txt; fi
fi

# gensim has no wheel for this Python and its source package does not compile, so conda-forge's build is linked in.
link_gensim() {
	"${MAMBA_EXE:-micromamba}" create -y -q -p "$PWD/conda" --override-channels -c conda-forge "python=$version" gensim=4.4.0 &&
		ln -sf "$PWD/conda/$packages/gensim" "venv/$packages"
}

version=$(venv/bin/python -c 'import sysconfig; print(sysconfig.get_python_version())')
packages=lib/python$version/site-packages
[ -e "venv/$packages/gensim" ] || link_gensim >&2 || echo "gensim could not be installed; it needs micromamba" >&2

# Debian has no KenLM, so it is built from its makers' source package.
build_kenlm() {
	set -- libboost-program-options-dev libboost-system-dev libboost-thread-dev libboost-test-dev
	if ! dpkg -s "$@" >/dev/null 2>&1; then
		sudo=$([ "$(id -u)" = 0 ] || echo sudo)
		{ $sudo apt-get update -qq && $sudo apt-get install -y -qq --no-install-recommends "$@"; } ||
			echo "Going on without apt: KenLM needs Boost."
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
