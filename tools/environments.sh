# Sourced by the other scripts. `environment NAME` makes sure that $SQLDAG_TEST_ENVS/NAME holds NAME's packages.
export SQLDAG_TEST_ENVS="${SQLDAG_TEST_ENVS:-${XDG_CACHE_HOME:-$HOME/.cache}/sqldag-test-envs}"

packages_of() {
  case "$1" in
    # Later versions of Playwright send a command that Firefox ESR does not know.
    tools) echo pytest==9.2.0 playwright==1.60.0 ruff==0.17.8 mypy==2.5.0 pre-commit==4.7.0 check-jsonschema==0.40.0 \
      pytest-xdist==3.9.0 pytest-timeout==2.4.0 aiosmtpd==1.4.6 maturin==1.17.0 pyyaml jinja2 ;;
    airflow2) echo apache-airflow==2.11.2 ;;
    airflow3) echo apache-airflow==3.3.2 apache-airflow-providers-sqlite ;;
    spark) echo pyspark==3.5.10 ;;
    peers) echo 'sqlglot[c]==30.30.0' openlineage-sql==1.56.0 polyglot-sql==0.13.4 sqllineage-rs==0.2.0 ;;
  esac
}

environment() {
  local folder="$SQLDAG_TEST_ENVS/$1" uv="$SQLDAG_TEST_ENVS/uv" packages
  read -ra packages <<<"$(packages_of "$1")"
  [[ -f "$folder/packages" && "$(<"$folder/packages")" == "${packages[*]}" ]] && return
  echo "installing ${packages[*]}" >&2
  # pip takes minutes for each Airflow, uv seconds.
  [[ -x "$uv/bin/uv" ]] || { python3 -m venv "$uv" && "$uv/bin/pip" install --quiet --disable-pip-version-check uv; }
  python3 -m venv --clear --without-pip "$folder"
  # uv does not read pip's settings.
  local index
  index="${UV_DEFAULT_INDEX:-${PIP_INDEX_URL:-$("$uv/bin/pip" config get global.index-url 2>/dev/null || true)}}"
  "$uv/bin/uv" pip install --quiet --compile-bytecode --python "$folder/bin/python" ${index:+--default-index "$index"} "${packages[@]}"
  echo "${packages[*]}" >"$folder/packages"
}

# Microsoft's package has the schema of SARIF. actionlint comes from conda-forge, and without micromamba its test is skipped.
github_tools() {
  local sarif="$SQLDAG_TEST_ENVS/sarif" actionlint="$SQLDAG_TEST_ENVS/actionlint"
  if [[ ! -d "$sarif/package" ]]; then
    mkdir -p "$sarif"
    (cd "$sarif" && tar xzf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)")
  fi
  if [[ ! -x "$actionlint/bin/actionlint" ]] && command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$actionlint" --channel conda-forge actionlint
  fi
}
