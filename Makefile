# Every target sets up what it needs. PYTHON=/path/to/python picks the interpreter, and VENV the environment's folder.
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
RUNNER_TESTS := sh scripts/on-loopback-only.sh $(BIN)/pytest tests/runners -n 2 --dist loadfile --junitxml build/test-runners.xml

.PHONY: install demo test test-slow test-tfx test-airflow test-runners test-runners-slow test-cluster lint docs bench fuzz clean

install: $(READY)

$(READY): pyproject.toml setup.py constraints.txt pipelines/runners/loopback_bind.c $(wildcard $(addprefix shardwise/scanner/*.,h pyx pxd))
	@sh scripts/make-environment.sh $(VENV)
	@touch $@

demo: $(READY)
	$(BIN)/python -W ignore examples/demo_data.py build/demo/data
	$(BIN)/shardwise audit build/demo/data --out build/demo/audit --fail-on never

test: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile -m 'not slow' $(ARGS)

test-slow: $(READY)
	$(BIN)/pytest -n 2 --dist loadfile -m slow $(ARGS)

# The TFX that goes with the installed TFDV. 1.16 declares an older Python than it works on, so uv installs it.
.venv-tfx/.ready: | $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-tfx
	if $(BIN)/uv pip show --python $(BIN)/python tensorflow-data-validation | grep -q '^Version: 1.16'; \
	then set -- tfx==1.16.0 'apache-beam>=2.72,<2.73'; else set -- 'tfx==1.21.*'; fi; \
	$(BIN)/uv pip install --quiet --python .venv-tfx/bin/python "$$@" dill 'setuptools<80'
	@touch $@

test-tfx: $(READY) .venv-tfx/.ready
	$(BIN)/pytest tests/tfx $(ARGS)

.venv-airflow/.ready: | $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv-airflow
	$(BIN)/uv pip install --quiet --python .venv-airflow/bin/python apache-airflow==3.3.2
	@touch $@

test-airflow: $(READY) .venv-airflow/.ready
	sh scripts/on-loopback-only.sh $(BIN)/pytest tests/airflow $(ARGS)

test-runners: $(READY)
	sh scripts/fetch-for-runner-tests.sh $(VENV) build/runners
	$(RUNNER_TESTS) -m 'not slow' $(ARGS)

test-runners-slow: $(READY)
	sh scripts/fetch-for-runner-tests.sh $(VENV) build/runners
	sh scripts/install-with-plain-pip.sh $(VENV) build/runners/plain
	$(RUNNER_TESTS) -m slow $(ARGS)

test-cluster: $(READY)
	sh scripts/fetch-for-cluster-tests.sh $(VENV) build/cluster
	sh scripts/on-loopback-only.sh $(BIN)/pytest tests/cluster $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python -m shardwise.checks.reference > docs/findings.md
	$(BIN)/python -m shardwise.outputs.stored.report > docs/report.schema.json

bench: $(READY)
	$(BIN)/python -m benchmarks.run $(ARGS)

fuzz: $(READY)
	PYTHON=$(BIN)/python bash fuzz/run.sh $(SECONDS)

clean:
	rm -rf build dist $(READY) shardwise/scanner/*.so pipelines/runners/*.so
