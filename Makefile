VERSION := $(shell cat .python-version)
PYTHON ?= $(if $(filter Windows_NT,$(OS)),py -$(VERSION),python$(VERSION))
# For MediaPipe 0.10.21 and adelie, which have no builds for a newer one.
OLD_PYTHON ?= python3.12
DATA ?= $(SMILESTREAM_DATA)
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
BIN := .venv/$(SCRIPTS)
PIP := $(BIN)/pip install -q --no-compile -c constraints.txt
# Much quicker on PyTorch's gigabytes. With its cache on the same disk, it links files instead of copying them.
UV := $(BIN)/uv pip install -q --system-certs --python .venv --cache-dir build/uv -c constraints.txt
# On all cores, which pip does not use. Some packages ship files that are not meant to compile.
COMPILE := $(BIN)/python -W ignore -m compileall -qq -j 0 -x "site-packages.*/tests/"

.PHONY: run test test-slow lint test-mediapipe benchmark models smile-model sample golden need-data

run: .venv/runtime
	$(BIN)/smilestream app --open

test: .venv/everything
	$(COMPILE) stream training tests
	$(BIN)/pytest -q -n 2 --dist worksteal

test-slow: .venv/everything
	$(BIN)/pytest -q -m slow

# mypy can't follow the map from stream/, training/ and exported/ to one package, so it checks a copy.
# Pyright only shows that an editor finds every module: on the code itself, NumPy's overloads take it minutes.
lint: .venv/everything
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	mkdir -p build && grep -rohE --include="*.py" "from smilestream[a-z_.]*" stream training | sort -u | sed s/from/import/ > build/imports.py
	PYRIGHT_PYTHON_IGNORE_WARNINGS=1 $(BIN)/pyright build/imports.py  # the variable stops its look for a newer release
	rm -rf build/typed && mkdir -p build/typed && cp -R stream build/typed/smilestream && cp -R training exported build/typed/smilestream/
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p smilestream

test-mediapipe: .venv/everything .venv-mediapipe/ready
	SMILESTREAM_MEDIAPIPE_PYTHON=$(CURDIR)/.venv-mediapipe/$(SCRIPTS)/python $(BIN)/pytest -q tests/test_mediapipe.py

benchmark: need-data .venv/everything .venv-mediapipe/ready .venv-peer/ready .venv-adelie/ready
	$(BIN)/python benchmarks/speed.py $(DATA) --peer .venv-peer/bin/python --old-peer .venv-mediapipe/bin/python
	$(BIN)/python benchmarks/long.py $(DATA)
	$(BIN)/python benchmarks/wide.py $(DATA)
	$(BIN)/python benchmarks/page.py $(DATA)
	$(BIN)/python benchmarks/networks.py
	$(BIN)/python benchmarks/rmmr.py $(DATA) .venv-adelie/bin/python
	$(BIN)/python benchmarks/ratings.py $(DATA)
	$(BIN)/python benchmarks/perception.py $(DATA)
	$(BIN)/python benchmarks/accuracy.py $(DATA)
	$(BIN)/python benchmarks/people.py $(DATA)
	$(BIN)/python benchmarks/smiles.py $(DATA)
	$(BIN)/python benchmarks/verdicts.py $(DATA) runs splits
	$(BIN)/python benchmarks/verdicts.py $(DATA) runs

models: need-data .venv/everything
	$(BIN)/smilestream-train landmarker
	$(BIN)/smilestream-train blendshapes $(DATA)/mediapipe/face_landmarker.task
	$(BIN)/smilestream-train occlusion $(DATA)/pedfe/clips
	$(BIN)/smilestream-train look $(DATA)/pedfe/smiles.csv
	$(BIN)/smilestream-train extract $(DATA)/pedfe/smiles.csv -o runs/pedfe
	$(BIN)/smilestream-train head runs/pedfe
	$(BIN)/smilestream-train strength $(DATA)/ferplus/landmarks.npz
	$(BIN)/smilestream-train perception $(DATA)/ferplus/landmarks.npz
	rm -rf runs/small && $(MAKE) smile-model

smile-model: need-data .venv/everything
	$(BIN)/smilestream-train extract $(DATA)/pedfe/smiles.csv --others $(DATA)/pedfe/other_expressions.csv -o runs/pedfe
	$(BIN)/smilestream-train evaluate runs/pedfe -o runs/small
	$(BIN)/smilestream-train fit runs/pedfe -o runs/small
	$(BIN)/smilestream-train export runs/small -o exported

sample: .venv/everything
	$(BIN)/python tests/media.py

golden: need-data .venv/everything
	$(BIN)/python tests/test_golden.py $(DATA)

need-data:
	@test -d "$(DATA)" || { echo "Set DATA to the data folder that docs/development.md describes."; exit 2; }

.venv/runtime: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) -e .
	$(COMPILE) .venv || exit 0
	touch $@

.venv/everything: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP) uv
	$(UV) -e ".[train,cluster,dev]"
	$(COMPILE) .venv || exit 0
	touch $@ .venv/runtime

.venv-mediapipe/ready:
	$(OLD_PYTHON) -m venv $(@D) && $(@D)/$(SCRIPTS)/pip install -q mediapipe==0.10.21 && touch $@

.venv-peer/ready:
	$(PYTHON) -m venv $(@D) && $(@D)/$(SCRIPTS)/pip install -q "mediapipe>=1,<2" && touch $@

.venv-adelie/ready:
	$(OLD_PYTHON) -m venv $(@D) && $(@D)/$(SCRIPTS)/pip install -q adelie==1.1.52 "numpy<2" && touch $@
