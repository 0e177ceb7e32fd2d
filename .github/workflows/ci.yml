name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # advisories appear without a commit

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: requirements.lock
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Install PyTorch's CPU build
        run: |
          python -m venv .venv
          .venv/bin/pip install --constraint requirements.lock --no-deps --index-url https://download.pytorch.org/whl/cpu torch
      - run: PATH="$RUNNER_TEMP/bin:$PATH" .ci/run

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - name: Make secrets for this run
        run: |
          for name in LOADLOOM_API_KEY POSTGRES_PASSWORD; do
            echo "$name=$(openssl rand -hex 32)" >> "$GITHUB_ENV"
          done
      - run: docker compose up --build --wait
      - run: make smoke
      - if: failure()
        run: docker compose logs

  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v7
      - run: pipx run pip-audit --requirement requirements.lock --no-deps --disable-pip
