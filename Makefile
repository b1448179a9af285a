PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# What results/reference/ keeps of a run, beside its manifest and figures.
SMALL_TABLES := summary fidelity floor winners effects factors laws \
	timings_summary timings_effects timings_laws timings_tradeoff

.PHONY: run test lint reproduce reference fresh-sweep bench

run: .venv/installed
	$(BIN)/recoexp run configs/sweep.yaml

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

reproduce: fresh-sweep
	$(BIN)/recoexp verify build/sweep results/reference

reference: fresh-sweep
	rm -f results/reference/figures/*.png
	mkdir -p results/reference/figures
	cp $(SMALL_TABLES:%=build/sweep/%.csv) build/sweep/manifest.json results/reference/
	cp build/sweep/figures/*.png results/reference/figures/

fresh-sweep: .venv/installed
	rm -rf build/sweep
	$(BIN)/recoexp run configs/sweep.yaml --out build/sweep

bench: .venv/installed .venv-peers/installed
	@test -x .venv-peers-r/bin/Rscript || ! command -v micromamba >/dev/null || \
		micromamba create --quiet --yes --prefix ./.venv-peers-r --override-channels \
			--channel conda-forge r-recosystem r-softimpute
	$(BIN)/python benchmarks/fits.py
	$(BIN)/python benchmarks/study.py
	$(BIN)/python benchmarks/size.py
	$(BIN)/python benchmarks/reading.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[cluster,parquet,dev]'
	touch $@

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
