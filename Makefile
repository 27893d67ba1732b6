# Needs Go 1.26, a JDK 17 or later, and Maven. `make help` lists the targets.
VERSION ?= $(shell git describe --always --dirty 2>/dev/null || echo unreleased)
MVN := mvn -B -q
GOLANGCI_LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

sources = $(shell find $(1) -name target -prune -o -type f -print)
BINARY := dist/stormbridge
PREFIX ?= /usr/local
ARCHES ?= amd64 arm64
HARNESS_JAR := testbed/jvm/harness/target/harness.jar

.PHONY: build demo test test-unit test-live testbed lint format fuzz bench bench-live bench-move bench-backup bench-merge bench-verbs bench-probe bench-round bench-plan calibrate train train-allocator lint-python thrift clean help dist install test-install test-versions chaos $(BINARY)

build: dist/stormbridge dist/stormbridge-scheduler.jar ## The binary and both jars, in dist/

dist: build ## Archives and .deb files for Linux, with checksums, in dist/release; needs dpkg-deb
	deploy/package $(VERSION) $(ARCHES)

install: build ## Install under PREFIX. It starts nothing
	deploy/stage dist/stormbridge "$(DESTDIR)$(PREFIX)"

demo: testbed ## Place and repair a topology on a real local Storm cluster
	@go build -o .build/demo ./testbed/cmd/demo
	@.build/demo

test: test-live test-unit ## All tests

# The race detector makes a search ten times as slow, so in these it watches only the tests of several cores.
SEARCHES := advise|control|policy|scheduler|simulator|train
test-unit: ## The tests that need no cluster
	go test -short $$(go list ./... | grep -E '^stormbridge/($(SEARCHES))')
	go test -race -short -run AnyNumberOfCores ./policy/backup ./scheduler ./train
	go test -race -short $$(go list ./... | grep -Ev '^stormbridge/($(SEARCHES))')
	mvn -B -f storm-plugin --no-transfer-progress test

test-live: testbed ## The tests on real Storm
	go test -race -count=1 -timeout 18m -parallel 2 -v -skip TestAgainstRAS ./testbed
	go test -count=1 -v -run TestAgainstRAS ./testbed -clusters 300

test-install: testbed ## Follow docs/install.md from a .deb, an archive and a clone, in namespaces; needs root and 8 minutes
	go test -tags long -count=1 -timeout 30m -v -run TestInstall ./testbed

STORMS ?= 2.4.0 2.6.4 2.8.3
test-versions: testbed ## The smoke test on each of STORMS, with the same jars, and Thrift over TLS; needs root, JAVA11_HOME and 7 minutes
	for version in $(STORMS); do for module in harness samples; do \
	  $(MVN) -f testbed/jvm -pl $$module -Dstorm.version=$$version dependency:copy-dependencies -DincludeScope=runtime \
	    -DoutputDirectory=$(CURDIR)/.build/storm-$$version/$$module || exit; \
	done; done
	go test -tags long -count=1 -timeout 30m -v -run 'TestStormVersions|TestNimbusOverTLS' ./testbed -storms '$(STORMS)'

chaos: testbed ## Half an hour of seeded faults on real Storm with two Nimbuses; needs root. ARGS=-h says more
	@go build -o .build/chaos ./testbed/cmd/chaos
	@.build/chaos $(ARGS)

testbed: build $(HARNESS_JAR)

lint: ## golangci-lint, and the Java formatter's check (javac's own lint is part of every build)
	$(GOLANGCI_LINT) run
	$(MVN) -f storm-plugin spotless:check
	$(MVN) -f testbed/jvm spotless:check

lint-python: ## ruff and mypy, which it needs
	ruff check --no-cache --line-length 140 testbed/pytorch
	ruff format --no-cache --line-length 140 --check testbed/pytorch
	mypy --cache-dir /dev/null --disallow-untyped-defs --ignore-missing-imports testbed/pytorch

format: ## Format the Go and the Java
	$(GOLANGCI_LINT) fmt
	$(MVN) -f storm-plugin spotless:apply
	$(MVN) -f testbed/jvm spotless:apply

FUZZTIME ?= 30s
FUZZ = -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
fuzz: ## Fuzz each parser for FUZZTIME
	go test ./scheduler -run '^$$' -fuzz FuzzSnapshotFile $(FUZZ)
	go test ./nimbusclient -run '^$$' -fuzz FuzzPayload $(FUZZ)
	go test ./bridge/measure -run '^$$' -fuzz FuzzReport $(FUZZ)
	go test ./policy/neural -run '^$$' -fuzz FuzzFile $(FUZZ)
	go test ./agent/copyfile -run '^$$' -fuzz FuzzFrames $(FUZZ)
	go test ./nimbusclient -run '^$$' -fuzz FuzzConf $(FUZZ)
	go test ./flux -run '^$$' -fuzz FuzzFlux $(FUZZ)
	go test ./nimbusclient/jobjar -run '^$$' -fuzz FuzzTopology $(FUZZ)

bench: testbed ## Plans beside RAS, KaHIP, METIS and the optimum; needs kaffpa and gpmetis. ARGS=-h says more
	@go build -o .build/bench ./testbed/cmd/bench
	@.build/bench $(ARGS)

bench-live: testbed ## Throughput and latency beside Storm's schedulers; needs root. ARGS=-quick takes 30 minutes, ARGS=-h says more
	@go build -o .build/bench-live ./testbed/cmd/bench-live
	@.build/bench-live $(ARGS)

bench-move: testbed ## Lost tuples, restarts and pauses of moves, beside `storm rebalance`; needs root and 20 minutes
	@go build -o .build/bench-move ./testbed/cmd/bench-move
	@.build/bench-move $(ARGS)

bench-backup: testbed ## Faults, recovery, throughput and sizes of the backups, beside Redis; needs root, redis-server and 40 minutes
	@go build -o .build/bench-backup ./testbed/cmd/bench-backup
	@.build/bench-backup $(ARGS)

bench-merge: testbed ## The time of a merge, and ten jobs on real Storm, apart and merged; 20 minutes
	@go build -o .build/bench-merge ./testbed/cmd/bench-merge
	@.build/bench-merge $(ARGS)

bench-verbs: testbed ## Time the verbs, endpoints and pages at three sizes, in about 12 minutes. ARGS=-h says more
	@go run ./testbed/cmd/bench-verbs $(ARGS)

calibrate: testbed ## Fit the simulator's costs on the testbed; needs root and 40 minutes. ARGS=-h says more
	@go build -o .build/calibrate ./testbed/cmd/calibrate
	@.build/calibrate $(ARGS)

# If the network has changed, an untrained model stands in meanwhile.
train: ## Train the shipped model afresh, in about half an hour; run it again to go on
	mkdir -p .build/train
	go test ./policy/drl -run TestTheShippedModelOpens -update
	go run ./cmd/stormbridge train -o .build/train/placer.json
	mv .build/train/placer.json policy/drl/placer.json
	mv .build/train/placer.curve.svg docs/training.svg
	rm -r .build/train

train-allocator: ## Train the shipped allocator of backups afresh, in about 7 minutes
	mkdir -p .build/train
	go test ./policy/backup -run TestTheShippedModelOpens -update
	go run ./cmd/stormbridge train --allocator -o .build/train/allocator.json
	mv .build/train/allocator.json policy/backup/allocator.json
	rm -r .build/train

bench-probe: testbed ## Time what the probe adds to a tuple
	java -cp 'testbed/jvm/probe-bench/target/probe-bench.jar:testbed/jvm/probe-bench/target/lib/*:dist/stormbridge-worker.jar' stormbridge.probebench.ProbeBenchmark

bench-round: testbed ## Time a round inside a real Nimbus, beside Storm's schedulers
	@go build -o .build/bench-round ./testbed/cmd/bench-round
	@.build/bench-round

bench-plan: ## Time planning and the simulator on synthetic clusters of several sizes
	go test -p 1 ./simulator ./scheduler -run '^$$' -bench . -benchmem

thrift: ## Regenerate the Thrift code; needs the Thrift compiler, 0.22
	thrift --gen go:skip_remote -out nimbusclient/internal nimbusclient/storm.thrift
	gofmt -w nimbusclient/internal

clean: ## Remove all that was built
	rm -rf dist .build storm-plugin/target storm-plugin/*/target testbed/jvm/target testbed/jvm/*/target

help:
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-12s %s\n", $$1, $$2 }' Makefile

$(BINARY):
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o $@ ./cmd/stormbridge

# It changes only with the version, so that the jars are not built again for nothing.
.build/version: FORCE
	@mkdir -p .build
	@echo $(VERSION) | cmp -s - $@ || echo $(VERSION) > $@

FORCE:

dist/stormbridge-scheduler.jar: $(call sources,storm-plugin) cluster/scheduling-keys.txt .build/version
	$(MVN) -f storm-plugin -Dmaven.test.skip -Dstormbridge.version=$(VERSION) package
	mkdir -p dist
	cp storm-plugin/worker/target/stormbridge-worker.jar storm-plugin/scheduler/target/stormbridge-scheduler.jar dist

$(HARNESS_JAR): $(call sources,testbed/jvm) storm-plugin/pom.xml
	rm -rf testbed/jvm/*/target/lib
	$(MVN) -f testbed/jvm package
	touch $@
