PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
UV := $(BIN)/uv --quiet --no-python-downloads
FIND_WHEELS := MACOSX_DEPLOYMENT_TARGET=14.0 $(UV) pip compile pyproject.toml $$extras \
	--constraints constraints.txt --only-binary :all: \
	--python-platform $$system --python-version $$python >/dev/null

# What results/reference/ keeps of a run, beside its manifest and figures.
SMALL_TABLES := advice summary pairs fidelity own_size winners effects factors gains trends laws \
	timings_summary timings_effects timings_laws timings_tradeoff

.PHONY: run test lint lowest wheels reproduce reference fresh-sweep bench truth

run: .venv/installed
	$(BIN)/recoexp run configs/sweep.yaml

# Under PYTHONDONTWRITEBYTECODE, each process that a test starts would compile the package again.
test: .venv/installed-dev
	$(BIN)/python -m compileall -q recoexp
	$(BIN)/pytest -q -n logical --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A sweep, a tuned top-N study and each other library's model, at the lowest versions allowed.
lowest: .venv/installed-dev
	rm -rf build/lowest
	$(UV) venv --python $(BIN)/python build/lowest/venv
	$(UV) pip install --python build/lowest/venv --resolution lowest-direct --only-binary :all: \
		--requirements pyproject.toml
	build/lowest/venv/bin/python -m recoexp run configs/quick.yaml --out build/lowest/quick
	build/lowest/venv/bin/python -m recoexp run configs/top-n.yaml --out build/lowest/top-n
	$(UV) pip install --python build/lowest/venv --resolution lowest-direct --only-binary :all: \
		--requirements pyproject.toml --extra surprise --extra cornac
	for model in surprise:SVD cornac.models:MF cornac.models:BPR; do \
		build/lowest/venv/bin/python -c "import recoexp; recoexp.fit('$$model', 'insteval')" || exit; \
	done

# The pinned versions need no compiler on any system and Python that the README names. The one
# exception is Surprise, which has no wheels for Intel Macs.
wheels: .venv/installed-dev
	extras=--all-extras; \
	for system in x86_64-unknown-linux-gnu x86_64-pc-windows-msvc aarch64-apple-darwin; do \
		for python in 3.11 3.12 3.13 3.14; do $(FIND_WHEELS) || exit; done; \
	done
	extras="--extra cluster --extra parquet --extra cornac --extra dev"; \
	system=x86_64-apple-darwin; for python in 3.11 3.12 3.13; do $(FIND_WHEELS) || exit; done

reproduce: fresh-sweep
	$(BIN)/recoexp verify build/sweep results/reference

reference: fresh-sweep
	rm -f results/reference/*.csv results/reference/figures/*.png results/reference/tables/*
	mkdir -p results/reference/figures results/reference/tables
	cp build/sweep/tables/* results/reference/tables/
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
	NUMBA_CPU_NAME=haswell NUMBA_CPU_FEATURES=+avx2 $(BIN)/python benchmarks/fits.py als bayes_mf
	$(BIN)/python benchmarks/top_n.py
	$(BIN)/python benchmarks/study.py
	$(BIN)/python benchmarks/size.py
	$(BIN)/python benchmarks/reading.py
	$(BIN)/python benchmarks/saving.py
	$(BIN)/python benchmarks/everything.py
	$(BIN)/python benchmarks/logs.py starters

truth: .venv/installed
	$(BIN)/python benchmarks/truth.py
	$(BIN)/python benchmarks/laws.py
	$(BIN)/python benchmarks/growth.py
	$(BIN)/python benchmarks/tuning.py
	$(BIN)/python benchmarks/logs.py trends intervals periods forecasts

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[cluster,parquet,surprise,cornac,dev]'
	touch $@

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet --requirement $<
	touch $@
