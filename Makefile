# Every target fetches what it needs into .tools/. See README.md.
TOOLS := $(CURDIR)/.tools
export JAVA_HOME := $(TOOLS)/jdk
export PATH := $(TOOLS)/bin:$(PATH)
MVN := "$(TOOLS)/bin/mvn" --batch-mode
FAILSAFE := $(MVN) --no-transfer-progress -pl sandbox -am package -Dtest=NoUnitTests \
	-Dsurefire.failIfNoSpecifiedTests=false failsafe:integration-test failsafe:verify
NPM := cd dashboard && PATH="$(TOOLS)/nodejs:$$PATH" npm --loglevel=error
PACKAGES := dashboard/node_modules/.package-lock.json
PAGE := cli/target/dashboard/dev/berth/cli/dashboard/page/licenses.txt

SHELL_FILES = .ci/run $(shell find scripts sandbox/src -name '*.sh')
C_FILES = $(shell find bpf cap node-agent sandbox -name '*.[ch]' -path '*/src/*')
PYTHON_FILES = $(wildcard deploy/examples/*.py deploy/examples/*/*.py scripts/*/*.py cap/src/test/*.py)

.PHONY: help demo test lint format unit e2e test-isolated install dist generate check-generated native tools lint-tools clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' Makefile

demo: install ## Share one simulated T4 on a local control plane; stay up with the dashboard with DASHBOARD=1
	@scripts/demo.sh

test: lint unit check-generated e2e ## Lint, and run the unit tests and the end-to-end tests

lint: tools lint-tools $(PACKAGES) ## Check formatting, and lint
	shellcheck --external-sources $(SHELL_FILES)
	clang-format --dry-run --Werror $(C_FILES)
	ruff format --no-cache --check $(PYTHON_FILES)
	ruff check --no-cache $(PYTHON_FILES)
	helm lint --strict --quiet charts/berth
	$(NPM) run lint
	$(MVN) --no-transfer-progress spotless:check checkstyle:check

format: tools lint-tools $(PACKAGES) ## Format all code
	clang-format -i $(C_FILES)
	ruff format --no-cache $(PYTHON_FILES)
	$(NPM) run format
	$(MVN) --quiet spotless:apply

unit: cap-tests lint-tools $(PAGE) ## Compile under Error Prone and NullAway, and run the unit tests; one class with TEST=XidTest
	$(MVN) --no-transfer-progress --threads 2 -DforkCount=2 package \
		$(if $(TEST),'-Dtest=$(TEST)' -Dsurefire.failIfNoSpecifiedTests=false)

e2e: install lint-tools ## Run the end-to-end tests that share a sandbox; any one class with IT=StoryIT
	$(FAILSAFE) $(if $(IT),'-Dit.test=$(IT)' -Dfailsafe.failIfNoSpecifiedTests=false,-DexcludedGroups=isolated)

test-isolated: install lint-tools ## Run the end-to-end tests of crashes, outages, upgrades and the watchdog
	$(FAILSAFE) -Dgroups=isolated

install: native $(PAGE) ## Lay the install in dist/berth
	@echo "[build] compiling; the first run downloads Java libraries"
	@$(MVN) --no-transfer-progress package -Dmaven.test.skip=true
	@scripts/install.sh dist/berth

dist: install ## Lay the install, and pack it as dist/berth.tar.gz
	tar -C dist --exclude=berth/.tools -czf dist/berth.tar.gz berth

generate: install lint-tools ## Write the CRDs and docs/reference.md from the code, and deploy/ from the chart
	@scripts/generate.sh write

check-generated: install lint-tools
	@scripts/generate.sh check

.PHONY: test-dashboard bench-dashboard browser nodejs
test-dashboard: install browser ## Drive the dashboard in Chromium, against a sandbox
	$(NPM) run test

bench-dashboard: install browser ## Time the dashboard with 500 nodes and 10,000 workloads
	@$(NPM) run --silent bench -- $(BENCH)

browser: $(PACKAGES)
	@test -n "$$BERTH_BROWSER" || scripts/dashboard/fetch-browser.sh "$(TOOLS)/browser"

nodejs:
	@scripts/toolchain.sh "$(TOOLS)" nodejs

$(PACKAGES): dashboard/package.json dashboard/package-lock.json | nodejs
	@$(NPM) ci

# The build writes this file last. The folders are listed too, so that removing a source rebuilds the page.
$(PAGE): $(PACKAGES) dashboard/build.ts dashboard/tsconfig.json $(shell find dashboard/src) | nodejs
	@echo "[build] bundling the dashboard"
	@$(NPM) run --silent build

.PHONY: images
images: install ## Build the images as dist/images/*.tar, or push them with REGISTRY=host/path
	@scripts/images/build.sh "$$REGISTRY"

.PHONY: gpu-check bench-cap
gpu-check: install ## Pack the selftest for a machine with a GPU, as dist/berth-gpu-check.tar.gz
	@scripts/gpu-check/pack.sh

bench-cap: cap-tests ## Time allocations and launches on the simulated driver, without the cap and with it
	@scripts/bench-cap.sh

.PHONY: test-node
test-node: install ## Run the images and the chart on a real kubelet in QEMU; see docs/images.md
	@scripts/toolchain.sh "$(TOOLS)" helm node
	@scripts/images/build.sh
	@scripts/node/test.sh $(or $(DRIVERS),cgroupfs)

.PHONY: test-pytorch
test-pytorch: install ## Preempt a real two-rank PyTorch job in a sandbox; fetches 2 GB of PyTorch
	@scripts/toolchain.sh "$(TOOLS)" pytorch
	@scripts/pytorch/test.sh

.PHONY: test-bpf bench-cpu guest-classes
KERNELS = 6.18
test-bpf: guest-classes ## Check the CPU scheduler in a QEMU guest; other kernels with KERNELS='6.16 7.3'
	@for kernel in $(KERNELS); do \
		scripts/guest/drive.sh $$kernel counted Checks && scripts/guest/drive.sh $$kernel numa Checks || exit; \
	done

bench-cpu: guest-classes ## Compare the CPU schedulers in a QEMU guest
	@scripts/guest/drive.sh $(firstword $(KERNELS)) counted Benchmark

.PHONY: bench-planner
bench-planner: install ## Time the scheduler with JMH, on the trace in PODS=FILE NODES=FILE
	@test -f "$$PODS" -a -f "$$NODES" || { echo "name the trace: make bench-planner PODS=FILE NODES=FILE" >&2; exit 2; }
	@$(MVN) --quiet -pl sandbox -am test-compile dependency:build-classpath -Dmdep.outputFile=target/test-classpath
	@"$(JAVA_HOME)/bin/java" -cp "sandbox/target/test-classes:sandbox/target/classes:$$(cat sandbox/target/test-classpath)" \
		org.openjdk.jmh.Main -foe true -p "pods=$$PODS" -p "nodes=$$NODES" $(JMH)

.PHONY: simulate
simulate: native ## Run the deterministic simulation, as in SEEDS=1-1000; see docs/simulation.md
	@$(MVN) --quiet -pl sandbox -am test-compile dependency:build-classpath -Dmdep.outputFile=target/test-classpath
	@"$(JAVA_HOME)/bin/java" -XX:+UseSerialGC -Dlogback.configurationFile=sandbox-logback.xml \
		-cp "sandbox/target/test-classes:sandbox/target/classes:$$(cat sandbox/target/test-classpath)" \
		dev.berth.sandbox.simulation.SimulationMain "$${SEEDS:-1-100}"

guest-classes: install
	@$(MVN) --quiet -pl node-agent -am test-compile dependency:build-classpath \
		-DincludeArtifactIds=assertj-core -Dmdep.outputFile=target/guest-classpath

.PHONY: cap-tests
cap-tests: native
	@scripts/toolchain.sh "$(TOOLS)" cuda
	@$(MAKE) --no-print-directory -C cap tests

native: tools
	@$(MAKE) --no-print-directory -C sandbox/src/main/c
	@$(MAKE) --no-print-directory --silent -C bpf
	@$(MAKE) --no-print-directory -C cap

tools:
	@scripts/toolchain.sh "$(TOOLS)" build bpf cluster

lint-tools:
	@scripts/toolchain.sh "$(TOOLS)" lint helm

clean: ## Remove what was built, but not the tools
	rm -rf dist target */target dashboard/node_modules
