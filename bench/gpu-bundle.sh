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
# Only glibc is the other machine's own. This C++ runtime also serves what an older compiler builds there.
ldd "$bundle/bin/godali" | awk '$2 == "=>" && $1 !~ /^(ld-|lib(c|m|dl|rt|pthread|resolv)\.so)/ { print $1, $3 }' |
	while read -r name path; do strip --strip-unneeded -o "$bundle/bin/lib/$name" "$path"; done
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
