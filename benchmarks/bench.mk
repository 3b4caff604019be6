# The asv suite. bench and bench-compare measure commits, and not the working tree.
BASE ?= HEAD~1
ONLY ?= .

.PHONY: bench bench-baselines bench-compare bench-smoke docs/images/cost.svg docs/images/unary.svg docs/images/bernoulli.svg

bench: $(DEV)
	$(BIN)/asv machine --yes >/dev/null
	$(BIN)/asv run --show-stderr --bench '$(ONLY)' 'HEAD^!'
	$(BIN)/asv publish
	@git diff --quiet HEAD || echo 'Uncommitted edits to the project were not measured.'
	@echo 'To see the site: $(BIN)/asv preview'

bench-compare: $(DEV)
	$(BIN)/speedcheck gate --bench '$(ONLY)' '$(BASE)' HEAD

bench-smoke: $(DEV)
	$(BIN)/python tools/smoke_benchmarks.py

docs/images/cost.svg: $(CORE)
	$(BIN)/speedcheck cost length --plot $@

# The ratios against the C baselines, measured side by side on the working tree. It needs a C compiler.
bench-baselines: $(DEV) build/pruned_search build/plain_sampling
	$(BIN)/python benchmarks/peers/pruned_search.py --baseline build/pruned_search fast kt
	$(BIN)/python benchmarks/peers/plain_sampling.py --baseline build/plain_sampling

build/%: benchmarks/baselines/%.c
	mkdir -p build
	$(CC) -O3 -march=native -o $@ $< -lm

# The figures of docs/guide/predicting.md.
PREDICTORS := --length 300 --model s-kt --model ctw --model speed-mixture
docs/images/unary.svg: $(CORE)
	$(BIN)/speedcheck evaluate unary $(PREDICTORS) --plot $@
docs/images/bernoulli.svg: $(CORE)
	$(BIN)/speedcheck evaluate bernoulli:0.9 $(PREDICTORS) --plot $@
