#!/bin/sh
# Packs build/godali-gpu.tar.gz: all that bench/gpu.sh needs on a machine without Go or oneDNN.
# `make gpu-bundle` runs this.
set -eu
cd "$(dirname "$0")/.."
bundle=build/godali-gpu
limit=30000000

rm -rf "$bundle" "$bundle.tar.gz"
mkdir -p "$bundle/bin/lib" "$bundle/bench"
# The old kind of run path also serves the libraries' own needs. LD_LIBRARY_PATH would reach PyTorch too.
go build -trimpath -o "$bundle/bin/godali" -ldflags "-s -w -extldflags '-Wl,--disable-new-dtags,-rpath,\$ORIGIN/lib'" ./cmd/godali
# The C and C++ runtimes are the other machine's own, as the CUDA library is built against them.
ldd "$bundle/bin/godali" | awk '$2 == "=>" && $1 !~ /^(ld-|lib(c|m|dl|rt|pthread|resolv|stdc\+\+|gcc_s)\.so)/ { print $1, $3 }' |
	while read -r name path; do cp -L "$path" "$bundle/bin/lib/$name"; done
cp -R CMakeLists.txt csrc "$bundle"
rm -rf "$bundle/csrc/cpu" "$bundle/csrc/emulator"
cp -R bench/gpu.sh bench/harness "$bundle/bench"

tar -C build -czf "$bundle.tar.gz" godali-gpu
size=$(wc -c <"$bundle.tar.gz")
echo "$bundle.tar.gz: $size bytes"
if [ "$size" -ge "$limit" ]; then
	echo "That is over the limit of $limit." >&2
	exit 1
fi
