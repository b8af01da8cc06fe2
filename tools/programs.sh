# Sourced by the other scripts. `require_programs NAME…` makes sure that those programs are there. On Debian it installs
# the missing ones. Elsewhere it names them all at once, and stops.

has_program() {
  case "$1" in
    chromium) has_any chromium chromium-browser google-chrome ;;
    firefox) has_any firefox-esr firefox ;;
    python3) python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ;;
    *) has_any "$1" ;;
  esac
}

has_any() {
  local name
  for name; do
    command -v "$name" >/dev/null && return
  done
  return 1
}

debian_package_of() {
  case "$1" in
    cc) echo build-essential ;;
    firefox) echo firefox-esr ;;
    java) echo default-jre-headless ;;
    npx) echo npm ;;
    nvim) echo neovim ;;
    python3) echo python3-venv ;;
    # Debian's Rust is older than the project needs.
    cargo) ;;
    *) echo "$1" ;;
  esac
}

description_of() {
  case "$1" in
    cargo) echo "Rust 1.95 or later, from https://rustup.rs" ;;
    cc) echo "a C compiler" ;;
    java) echo "Java 17" ;;
    npx) echo "Node.js, with npx" ;;
    python3) echo "Python 3.11 or later, with its venv module" ;;
    *) echo "$1" ;;
  esac
}

# Ubuntu has apt-get too, but its browsers are snaps, which apt-get cannot make work.
install_on_debian() {
  grep -qsx 'ID=debian' /etc/os-release && has_any apt-get || return 0
  local as_root=()
  if ((EUID)); then
    has_any sudo || return 0
    as_root=(sudo)
  fi
  echo "installing $*" >&2
  "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
}

require_programs() {
  local name package packages=() missing=()
  for name; do
    package=$(debian_package_of "$name")
    has_program "$name" || [[ -z $package ]] || packages+=("$package")
  done
  if ((${#packages[@]})); then
    install_on_debian "${packages[@]}" || echo "apt-get has failed" >&2
  fi
  for name; do
    has_program "$name" || missing+=("$(description_of "$name")")
  done
  if ((${#missing[@]})); then
    echo "Install these first:" >&2
    printf '  %s\n' "${missing[@]}" >&2
    exit 2
  fi
}
