# shellcheck shell=bash
# Unpacks Debian's packages of any architecture, without installing them and without root.

# Prints the configured Debian mirror. Before the first `apt-get update`, matches by release name.
find_debian_mirror() {
  local targets=(apt-get indextargets --format "\$(REPO_URI)" 'Component: main')
  {
    "${targets[@]}" 'Label: Debian' 'Codename: bookworm'
    "${targets[@]}" --no-release-info 'Release: bookworm'
  } | awk '!/^cdrom:/ && !found++; END { exit !found }'
}

# unpack_packages DEBIAN_ARCH PATTERN PACKAGE...: of the packages and all that they depend on, unpack
# those whose names match PATTERN into ./root.
unpack_packages() {
  local mirror closure package key='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
  mirror=$(find_debian_mirror) || { echo "prepare: apt has no source for Debian 12 (bookworm)" && exit 1; }
  mkdir -p apt/{lists/partial,cache/archives/partial} root
  printf '%s\n' "deb $key $mirror "bookworm{,-backports}" main" >apt/sources.list
  : >apt/status
  local apt=(apt-get -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt/cache"
    -o "Dir::State::status=$PWD/apt/status" -o "APT::Architecture=$1"
    -o "APT::Architectures=$1" -o APT::Sandbox::User=root -o Acquire::Languages=none
    -o Acquire::Retries=3)
  "${apt[@]}" -qq update
  "${apt[@]}" install -s --no-install-recommends "${@:3}" >apt/plan
  mapfile -t closure < <(awk -v pattern="$2" '/^Inst/ && $2 ~ pattern {print $2 "=" substr($3, 2)}' apt/plan)
  (cd apt && "${apt[@]}" -qq download "${closure[@]}")
  for package in apt/*.deb; do dpkg -x "$package" root; done
}

# make_once DIRECTORY FUNCTION: unless DIRECTORY exists, run FUNCTION in an empty directory, and
# rename the ./image that it creates to DIRECTORY. Prints DIRECTORY.
make_once() {
  if [ ! -d "$1" ]; then
    mkdir -p "${1%/*}"
    exec 9>"$1.lock"
    flock -w 900 9
  fi
  if [ ! -d "$1" ]; then
    rm -rf "$1.work"
    mkdir "$1.work"
    cd "$1.work" || exit
    "$2" >&2
    mv image "$1"
    rm -rf "$1.work"
  fi
  echo "$1"
}
