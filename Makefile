# .ci/with-deps finds Go, g++ and oneDNN, and with --install gets those that are missing.
RUN := .ci/with-deps
STRICT_CXXFLAGS := -O2 -g -Wall -Wextra -Werror
NATIVE_SOURCES = $(shell find csrc -name '*.h' -o -name '*.cc' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')
SCRIPTS = $(shell grep -rlE '^.(!/bin/(ba)?sh| shellcheck shell=)' .ci dist cmd/godali/testdata/*.sh) $(wildcard bench/*.sh)

.PHONY: build cuda mpi nccl deps demo emulator test test-cluster fuzz sanitize race lint clean

build:
	$(RUN) go build -o bin/godali ./cmd/godali

# Needs CMake and the CUDA toolkit: nvcc on PATH, or named by CUDACXX.
cuda:
	cmake -S . -B build/cuda -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$(CURDIR)/bin"
	cmake --build build/cuda --parallel "$$(nproc)"

# For training under srun or mpirun. Needs CMake and an MPI with its headers; see docs/clusters.md.
mpi:
	cmake -S csrc/ranks -B build/mpi -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$(CURDIR)/bin"
	cmake --build build/mpi

# For ranks on cards, beside cuda and mpi. Needs NCCL: in the toolkit, the system or NCCL_HOME.
nccl:
	cmake -S csrc/ranks -B build/nccl -DGODALI_NCCL=ON -DCMAKE_LIBRARY_OUTPUT_DIRECTORY="$(CURDIR)/bin"
	cmake --build build/nccl

deps:
	@$(RUN) --install true

demo: deps
	@$(MAKE) --no-print-directory build
	bin/godali demo

# The CUDA back end compiled for the CPU, to debug with; the tests build their own. See docs/architecture.md.
emulator:
	$(RUN) cmake -S csrc/emulator -B build/emulator
	$(RUN) cmake --build build/emulator --parallel 2

test: deps
	$(RUN) go test ./...

# An archive in build/dist that needs no root and no compiler. Building it needs micromamba.
.PHONY: dist test-install
dist: deps
	$(RUN) dist/build

# Tries each way to install in clean Debian roots, which needs root or sudo. CHECKS chooses among those in dist/check.
CHECKS ?= archive old-glibc demo test go-install module
test-install: $(if $(filter archive old-glibc,$(CHECKS)),dist)
	dist/check $(CHECKS)

# These three are slow, and described in docs/architecture.md.
FUZZTIME ?= 2m
# Tests that repeat the same calls until a model has learnt something.
LEARNING := LearnsToTranslate|LearnTheDemoCorpus|FollowsPyTorch|HiddenRotation|DoNotConverge|ImproveOnASmallSeed|Helps

fuzz: deps
	grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' adapt cmd gonmt internal lexind | while IFS=': ' read -r file _ target; do \
		$(RUN) go test "./$${file%/*}" -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x || exit; \
	done

# As godali itself does; on a busy machine, tests on two threads otherwise take minutes.
sanitize race: export GOMP_SPINCOUNT ?= 4000

sanitize: deps
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 $(RUN) go test -tags sanitize -ldflags '-s=false -w=false' -timeout 1h -skip '$(LEARNING)' ./native/... ./gonmt/... ./lexind/...

race: deps
	$(RUN) go test -race -timeout 1h -skip '$(LEARNING)' ./adapt/... ./cmd/... ./gonmt/... ./internal/... ./lexind/... ./native

# Starts a Slurm of its own, which needs root or sudo; see docs/architecture.md.
test-cluster: deps
	.ci/cluster/run --install
	@$(MAKE) --no-print-directory build mpi
	.ci/cluster/run

# Kills adapt on the demo's corpus 100 times; see docs/architecture.md.
.PHONY: test-kills
test-kills: deps
	$(RUN) go test ./cmd/godali -v -run InterruptedAdapt -kills 100

# Needs golangci-lint, clang-format-22, shellcheck, ruff and mypy on PATH; .ci/run installs them.
lint:
	CGO_CXXFLAGS="$(STRICT_CXXFLAGS)" $(RUN) go build ./...
	CGO_CXXFLAGS="$(STRICT_CXXFLAGS)" $(RUN) golangci-lint run
	clang-format-22 --dry-run --Werror $(NATIVE_SOURCES)
	shellcheck -x $(SCRIPTS)
	cd bench && ruff check && ruff format --check && mypy

# Times each feature beside its peers; see docs/benchmarks.md for DATA, MODEL, ROWS and FLAGS.
PEERS ?= .deps/bench
.PHONY: bench
bench: deps
	@$(MAKE) --no-print-directory build
	$(RUN) go build -o bin/godali-api ./bench/api
	$(RUN) bench/peers.sh "$(PEERS)"
	set -f; PATH="$(abspath $(PEERS))/bin:$$PATH" PYTHONPATH=bench "$(PEERS)/venv/bin/python" -m harness \
		$(if $(DATA),--data "$(DATA)") $(if $(MODEL),--model "$(MODEL)") $(FLAGS) $(ROWS)

# Packs what bench/gpu.sh needs on a machine without Go or oneDNN.
.PHONY: gpu-bundle
gpu-bundle:
	$(RUN) bench/gpu-bundle.sh

clean:
	rm -rf bin build
