# shellcheck shell=bash
# Sourced from the repository's root. Installs the pinned build tools in the target folder, and puts them on the path.

target_dir=${CARGO_TARGET_DIR:-$PWD/target}
mkdir -p "$target_dir"
target_dir=$(cd "$target_dir" && pwd)
tools=$target_dir/ci-tools

if ! cmp -s .ci/requirements.txt "$tools/python/installed"; then
  python3 -m venv --clear "$tools/python"
  "$tools/python/bin/pip" install --quiet --disable-pip-version-check --requirement .ci/requirements.txt
  cp .ci/requirements.txt "$tools/python/installed"
fi
# At the end of the path, so that the caller's Python stays the default.
export PATH="$PATH:$tools/python/bin:$tools/conda/bin" CARGO_ZIGBUILD_PYTHON_PATH="$tools/python/bin/python"

# The oldest glibc that Rust supports, and that of manylinux2014.
glibc=2.17

# Fails if the Linux binary $1 needs a newer glibc, or a library that is not part of glibc.
check_glibc() {
  local newest libraries
  newest=$(readelf --version-info "$1" | grep -o 'GLIBC_[0-9.]*' | sort --version-sort | tail -n 1)
  libraries=$(readelf --dynamic "$1" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p')
  echo "$1 needs $newest:" "${libraries//$'\n'/ }"
  printf '%s\n' "$newest" "GLIBC_$glibc" | sort --version-sort --check
  ! grep -Ev '^(lib(c|m|dl|pthread|rt|util)|ld-linux-[a-z0-9-]*)\.so' <<<"$libraries"
}
