# Each target installs and builds what it needs. `make test TORCH=2.16.0` uses another PyTorch.

SHELL := bash
OLDEST_TORCH := 2.11.0
TORCH ?= $(OLDEST_TORCH)
PYTHON ?= python3
JOBS ?= $(shell nproc)

VENV := .venv$(if $(filter-out $(OLDEST_TORCH),$(TORCH)),-$(TORCH))
BIN := $(CURDIR)/$(VENV)/bin
export TK_BUILD_DIR := $(CURDIR)/build/$(TORCH)

MESA_VERSION := 26
MESA := $(CURDIR)/build/mesa-$(MESA_VERSION)
# Most of the OpInfo database runs on the CPU, whatever the driver, and it takes minutes.
VULKAN_TESTS = $(BIN)/python -m pytest -n $(JOBS) -k vulkan --ignore test/test_vulkan_opinfo.py

PACKAGES := git ninja-build python3-dev python3-venv libgtest-dev \
  libvulkan-dev libshaderc-dev glslang-dev spirv-headers spirv-tools \
  mesa-vulkan-drivers vulkan-validationlayers
CPP_FILES = $(shell find benchmarks csrc examples include test -name '*.cpp' -o -name '*.h' -o -name '*.cuh')
DEVICE_FILES = $(wildcard kernels/*.h kernels/*/*.h cuda/*.cuh glsl/*.glsl)
# What clang-tidy checks, with the headers that they include.
FILES = $(filter %.cpp,$(CPP_FILES))

.PHONY: build packages demo test test-flushed test-mesa gpu-check sanitize lint format interfaces bench clean

build: $(VENV)/installed
	@echo "Building tkops for PyTorch $(TORCH)"
	@cmake --build $(TK_BUILD_DIR) -j $(JOBS) --target install | grep -v '^-- '; exit $${PIPESTATUS[0]}

packages:
	@tools/install_packages $(PACKAGES)

$(VENV)/ready: pyproject.toml | packages
	@echo "Installing PyTorch $(TORCH) and the development tools into $(VENV)"
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	$(BIN)/python -m pip install --quiet torch==$(TORCH) --group dev
	$(BIN)/python -m pip install --quiet --upgrade --target $(VENV)/cuda12 --group cuda12
	@touch $@

$(VENV)/installed: $(VENV)/ready setup.py $(TK_BUILD_DIR)/configured | packages
	@echo "Compiling tkops and installing it into $(VENV); this takes a few minutes"
	CMAKE_ARGS=-DTKOPS_TESTS=ON MAX_JOBS=$(JOBS) $(BIN)/python -m pip install --quiet --no-build-isolation --no-deps --editable .
	@touch $@

$(TK_BUILD_DIR)/configured:
	@mkdir -p $(@D) && touch $@

demo: build
	$(BIN)/python examples/demo.py $(if $(PHOTO),"$(PHOTO)")

test: build
	ctest --test-dir $(TK_BUILD_DIR)/test/cpp -j $(JOBS) --output-on-failure --no-tests=error
	$(BIN)/python -m pytest -n $(JOBS)
	TK_TEST_LAVAPIPE="flushed loose" $(VULKAN_TESTS) test/test_accuracy*.py

# Vulkan's tests once more, on a device that flushes denormals.
test-flushed: build
	TK_TEST_LAVAPIPE=flushed $(VULKAN_TESTS)

# And on a much later lavapipe than Debian's, which has cooperative matrices. Needs micromamba.
test-mesa: build $(MESA)/ready
	TK_TEST_DRIVER="Mesa $(MESA_VERSION)." VK_DRIVER_FILES=$$(echo $(MESA)/share/vulkan/icd.d/lvp_icd*.json) \
	  VK_LAYER_PATH=$(MESA)/share/vulkan/explicit_layer.d LD_LIBRARY_PATH=$(MESA)/layer $(VULKAN_TESTS)

$(MESA)/ready:
	rm -rf $(MESA)
	micromamba create --quiet --yes --prefix $(MESA) --override-channels -c conda-forge 'mesa-lavapipe=$(MESA_VERSION)' vulkan-validation-layers
	mkdir $(MESA)/layer && ln -s ../lib/libVkLayer_khronos_validation.so $(MESA)/layer
	@touch $@

# A machine with a GPU may have no network. If its own Python can import the build here, that is used.
gpu-check:
	@python=$(PYTHON); $$python -c 'import tkops' 2>/dev/null || { $(MAKE) build || exit; python=$(BIN)/python; }; \
	  $$python tools/gpu_check.py $(STAGES)

# Needs an NVIDIA GPU and the CUDA toolkit. Without the cache each tensor has an allocation of its own.
sanitize: build
	for tool in memcheck racecheck; do PYTORCH_NO_CUDA_MEMORY_CACHING=1 \
	  compute-sanitizer --tool $$tool --error-exitcode 1 $(BIN)/python test/sanitize.py || exit; done

lint: build
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	@echo clang-format, clang-tidy
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES) $(DEVICE_FILES)
	@printf '%s\n' $(FILES) | xargs -P $(JOBS) -n 1 $(BIN)/clang-tidy -p $(TK_BUILD_DIR)/lint --quiet

format: $(VENV)/ready
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	@$(BIN)/clang-format -i $(CPP_FILES) $(DEVICE_FILES)

interfaces: build
	$(BIN)/python tools/generate_interfaces.py

bench: build
	$(BIN)/python benchmarks/kernels.py $(DEVICES)
	$(BIN)/python benchmarks/calls.py $(DEVICES)
	$(BIN)/python benchmarks/overloads.py
	$(BIN)/python benchmarks/transfers.py
	$(BIN)/python benchmarks/interfaces.py
	for device in $(or $(DEVICES),cpu); do $(BIN)/python benchmarks/fusion.py $$device || exit; done
	cmake -S benchmarks/libtorch -B $(TK_BUILD_DIR)/bench -DCMAKE_PREFIX_PATH=$(CURDIR)/tkops
	cmake --build $(TK_BUILD_DIR)/bench && $(TK_BUILD_DIR)/bench/time_calls

clean:
	rm -rf build tkops/lib tkops/include tkops/_C.*.so
