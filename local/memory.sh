# shellcheck shell=bash
# Sourced by run.sh and test.sh. Kaldi's networks and NumPy free large arrays and soon ask for as much again.
# This has glibc keep that memory, in large pages, so that it need not be faulted in each time.
if [[ -z ${GLIBC_TUNABLES:-} ]]; then
  printf -v GLIBC_TUNABLES 'glibc.malloc.%s:' hugetlb=1 \
    mmap_threshold=$((2 ** 25)) trim_threshold=$((2 ** 30)) top_pad=$((2 ** 26))
  export GLIBC_TUNABLES=${GLIBC_TUNABLES%:}
fi
