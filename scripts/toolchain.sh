#!/usr/bin/env bash
# Finds or fetches pinned tools, and links them under DIR: DIR/jdk, DIR/bin/* and DIR/include/*.h.
# A program on PATH is taken when it has the pinned release series; the rest come from conda-forge.
#
# Usage: toolchain.sh DIR GROUP...    where GROUP is java, build, bpf, cuda, cluster, helm, lint, nodejs, node or pytorch
set -euo pipefail

readonly JDK=25.0.2 MAVEN=3.9.16 GCC=14.3.0 NVML=13.2.51 KUBERNETES=1.34.3 ETCD=3.4.16
readonly CLANG=19.1.7 SHELLCHECK=0.11.0 CLANG_FORMAT=19.1.7 RUFF=0.16.9 HELM=4.2.0 MICROMAMBA=2.9.0-0
readonly PROMETHEUS=2.34.0 CUDA_RUNTIME=13.2.75 CUDA_BINDINGS=13.2.0 OLD_GLIBC=2.17 NODEJS=24.16.0 PYTORCH=2.14.1

say() { printf '[tools] %s\n' "$*" >&2; }
die() { say "$*"; exit 1; }

[[ $# -ge 2 ]] || die "usage: toolchain.sh DIR GROUP... (java, build, bpf, cuda, cluster, helm, lint, nodejs, node, pytorch)"
[[ $(uname -s) == Linux ]] || die "Berth builds and runs on Linux only"
mkdir -p "$1/bin" "$1/include"
dir=$(cd "$1" && pwd -P)
shift
PLATFORM=linux-64
[[ $(uname -m) != aarch64 ]] || PLATFORM=linux-aarch64

conda_client() {
  local client
  for client in micromamba mamba conda "$dir/micromamba"; do
    command -v "$client" && return
  done
  local url="https://github.com/mamba-org/micromamba-releases/releases/download/$MICROMAMBA/micromamba-$PLATFORM"
  local part="$dir/micromamba.part" sum
  say "no conda client found; downloading micromamba $MICROMAMBA"
  if ! curl -fL --progress-bar -o "$part" "$url" || ! sum=$(curl -fsSL "$url.sha256"); then
    die "could not download $url; put micromamba, mamba or conda on PATH and try again"
  fi
  sha256sum --check --status <<<"${sum%% *}  $part" || die "the checksum of $url is wrong"
  chmod +x "$part"
  mv "$part" "$dir/micromamba"
  echo "$dir/micromamba"
}

# fetch PACKAGE VERSION [FLAG...]: installs the package into a prefix of its own, and sets $prefix.
fetch() {
  prefix="$dir/conda/$1-$2"
  [[ -e $prefix/.complete ]] && return
  local client
  client=$(conda_client) || exit 1
  say "fetching $1 $2 from conda-forge"
  rm -rf "$prefix"
  MAMBA_ROOT_PREFIX=${MAMBA_ROOT_PREFIX:-$HOME/.cache/berth/mamba} \
    "$client" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "${@:3}" "$1=$2" >&2 || die "could not fetch $1 $2"
  touch "$prefix/.complete"
}

# provide PROGRAM VERSION_ARGUMENTS ACCEPTED_PATTERN PACKAGE VERSION [FLAG...]
provide() {
  local link="$dir/bin/$1" stamp="$dir/bin/.$1-$5" found arguments
  [[ -x $link && -e $stamp ]] && return
  rm -f "$link"
  read -ra arguments <<<"$2"
  if found=$(command -v "$1") && [[ $("$found" "${arguments[@]}" 2>/dev/null) =~ $3 ]]; then
    say "using $found"
  else
    fetch "${@:4}"
    found="$prefix/bin/$1"
  fi
  ln -s "$found" "$link"
  touch "$stamp"
}

is_jdk() { [[ -x $1/bin/javac ]] && grep -qs "^JAVA_VERSION=\"${JDK%%.*}[.\"]" "$1/release"; }

group_java() {
  is_jdk "$dir/jdk" && return
  local home on_path
  on_path=$(readlink -f "$(command -v javac)" || true)
  for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/*; do
    if is_jdk "$home"; then
      say "using the JDK in $home"
      ln -sfn "$home" "$dir/jdk"
      return
    fi
  done
  fetch openjdk "$JDK"
  ln -sfn "$prefix/lib/jvm" "$dir/jdk"
}

group_build() {
  group_java
  JAVA_HOME="$dir/jdk" provide mvn --version 'Maven 3\.(8\.[7-9]|9\.)' maven "$MAVEN" --no-deps
  provide gcc -dumpversion '^1[1-9]' gcc "$GCC"
  fetch cuda-nvml-dev "$NVML" --no-deps
  ln -sf "$prefix"/targets/*/include/nvml.h "$dir/include/nvml.h"
  fetch "cuda-cudart-dev_$PLATFORM" "$CUDA_RUNTIME" --no-deps
  ln -sf "$prefix"/targets/*/include/cuda.h "$dir/include/cuda.h"
  fetch "sysroot_$PLATFORM" "$OLD_GLIBC" --no-deps
  ln -sfn "$prefix"/*/sysroot/lib64 "$dir/old-glibc"
}

group_bpf() {
  provide "clang-${CLANG%%.*}" --print-targets ' bpf ' "clang-${CLANG%%.*}" "$CLANG"
}

# The cap's tests run NVIDIA's own clients of the driver.
group_cuda() {
  mkdir -p "$dir/cuda"
  fetch "cuda-cudart_$PLATFORM" "$CUDA_RUNTIME" --no-deps
  ln -sf "$prefix"/targets/*/lib/libcudart.so.13 "$dir/cuda/"
  fetch "cuda-cudart-static_$PLATFORM" "$CUDA_RUNTIME" --no-deps
  ln -sf "$prefix"/targets/*/lib/libcudart_static.a "$dir/cuda/"
  fetch cuda-bindings "$CUDA_BINDINGS"
  ln -sf "$prefix/bin/python" "$dir/cuda/python"
}

group_cluster() {
  local program series="v${KUBERNETES%.*}\\."
  for program in kube-apiserver kube-scheduler kube-controller-manager; do
    provide "$program" --version "$series" kubernetes-server "$KUBERNETES"
  done
  provide kubectl "version --client" "Client Version: $series" kubernetes-client "$KUBERNETES"
  provide etcd --version 'etcd Version: 3\.(4\.(1[6-9]|[2-9][0-9])|[56]\.)' etcd "$ETCD"
}

group_helm() {
  provide helm "version --short" "^v${HELM%.*}\\." kubernetes-helm "$HELM"
}

group_lint() {
  provide shellcheck --version "version: $SHELLCHECK" shellcheck "$SHELLCHECK"
  provide clang-format --version "version ${CLANG_FORMAT%%.*}\\." clang-format "$CLANG_FORMAT"
  provide ruff --version "ruff ${RUFF%.*}\\." ruff "$RUFF"
  provide prometheus --version 'version [23]\\.' prometheus "$PROMETHEUS"
}

# Node.js builds and tests the dashboard. npm comes with it, so both are taken from one prefix.
group_nodejs() {
  fetch nodejs "$NODEJS"
  ln -sfn "$prefix/bin" "$dir/nodejs"
}

# The kubelet is for a QEMU guest alone, so it stays off PATH.
group_node() {
  fetch kubernetes-node "$KUBERNETES" --no-deps
  mkdir -p "$dir/guest"
  ln -sf "$prefix/bin/kubelet" "$dir/guest/kubelet"
}

group_pytorch() {
  fetch pytorch-cpu "$PYTORCH"
  ln -sfn "$prefix" "$dir/pytorch"
}

for group in "$@"; do
  case $group in
    java) group_java ;;
    build) group_build ;;
    bpf) group_bpf ;;
    cuda) group_cuda ;;
    cluster) group_cluster ;;
    helm) group_helm ;;
    lint) group_lint ;;
    nodejs) group_nodejs ;;
    node) group_node ;;
    pytorch) group_pytorch ;;
    *) die "unknown group '$group'; use java, build, bpf, cuda, cluster, helm, lint, nodejs, node or pytorch" ;;
  esac
done
